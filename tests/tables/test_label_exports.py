"""Labels as annotation tools and datasets write them."""

import json

import pandas as pd
import pytest
from sheets import ENGLISH, delimited, read, written

from hf_textclf import TextClfError
from hf_textclf.spec.labels import Labels
from hf_textclf.spec.read_options import ReadOptions
from hf_textclf.tables.examples import load_examples


def labels(options=(), **columns):
    count = len(next(iter(columns.values())))
    frame = pd.DataFrame({"text": [f"this is text {index}" for index in range(count)], **columns})
    return [label for _, label in read(frame, **dict(options))]


@pytest.mark.parametrize("spell", [list, str, lambda vector: str(vector).replace(",", ""), json.dumps])
def test_vectors_name_their_tags_by_position(spell):
    assert labels(label=[spell(vector) for vector in ([0, 0, 1], [1, 1, 0], [0, 0, 0])]) == ["2", "0; 1", ""]


def test_lists_of_ids_are_no_vectors():
    assert labels(label=[[0, 1], [1], [0]]) == ["0; 1", "1", "0"]


@pytest.mark.parametrize(("yes", "no"), [(1, 0), (True, False), ("TRUE", "FALSE"), ("○", "×"), (1.0, 0.0)])
def test_a_column_for_each_tag(yes, no):
    columns = {"shipping": [yes, yes, no, None, no], "billing": [no, yes, yes, None, no]}
    expected = ["shipping", "shipping; billing", "billing", ""]
    assert labels({"label_column": ["shipping", "billing"]}, **columns) == expected
    with pytest.raises(TextClfError, match="--label-column 'shipping' --label-column 'billing'"):
        labels(**columns)


def test_columns_of_marks_or_of_names():
    both = {"label_column": ["a", "b"]}
    assert labels(both, a=["x", "", ""], b=["x", "x", ""]) == ["a; b", "b"]
    assert labels(both | {"blank_means_no_tag": True}, a=["x", "", ""], b=["x", "x", ""]) == ["a; b", "b", ""]
    assert labels(both, a=["red", "tan", ""], b=["tan", "", ""]) == ["red; tan", "tan"]
    with pytest.raises(TextClfError, match="'b' holds 'maybe'"):
        labels(both, a=[1, 0], b=[1, "maybe"])


def test_the_command_keeps_every_label_column(tmp_path, command):
    rows = [(text, int(label == "billing"), int(label == "shipping")) for text, label in ENGLISH]
    path = written(tmp_path, delimited([("text", "billing", "shipping"), *rows]))
    arguments = ["--label-column", "billing", "--label-column", "shipping", "--embeddings", "none", "--json"]
    _, out, _ = command("audit", path, *arguments)
    assert json.loads(out)["classes"] == {"billing": 3, "shipping": 3}


@pytest.mark.parametrize("spell", [dict, json.dumps, str])
def test_spacy_cats(spell):
    assert labels(cats=[spell({"a": 1.0, "b": 0.0}), spell({"a": 0, "b": True}), spell({})]) == ["a", "b"]


def test_doccano():
    cells = ["C##python", "C#", "java#python"]
    assert labels({"multi_label": True}, label=cells) == ["C#; python", "C#", "java; python"]
    with pytest.raises(TextClfError, match="--multi-label"):
        labels(label=cells)


def test_label_studio(tmp_path):
    assert labels(annotator=[1, 1, 2], choice=["a", '{"choices": ["a", "b"]}', ""]) == ["a", "a; b"]

    def answer(label, **extra):
        return {"result": [{"from_name": "team", "type": "choices", "value": {"choices": [label]}}], **extra}

    tasks = [
        {
            "id": index,
            "data": {"text": text, "label": "imported"},
            "annotations": [answer("skipped", was_cancelled=True), answer(label)] * (index < 5),
            "predictions": [answer("guessed")],
            "project": 1,
            "total_annotations": 1 + index % 2,
        }
        for index, (text, label) in enumerate(ENGLISH)
    ]
    assert read(written(tmp_path, json.dumps(tasks), "export.json")) == ENGLISH[:5]


def test_names_beside_codes():
    columns = {"label": [0, 1, 2], "label_text": ["sad", "calm", "glad"]}
    assert labels(**columns) == ["sad", "calm", "glad"]
    assert labels({"label_column": "label"}, **columns) == ["0", "1", "2"]
    frame = pd.DataFrame({"text": ["a", "b", "c"], **columns})
    assert load_examples(frame, ReadOptions(), known=Labels(("0", "1", "2"))).targets.tolist() == [0, 1, 2]


def test_minus_one():
    assert labels(label=[0, 1, 2, -1]) == ["0", "1", "2"]
    assert labels(label=["a", "b", "-1"]) == ["a", "b"]
    assert labels(label=[-1, 1]) == ["-1", "1"]
    assert labels(label=[-2, -1, 0]) == ["-2", "-1", "0"]
    assert labels(sentiment=[-1, 0, 1]) == labels({"missing_label": ""}, label=[-1, 0, 1]) == ["-1", "0", "1"]
    assert labels({"missing_label": [-1, "?"]}, label=[-1, 0, 1, "?"]) == ["0", "1"]
    with pytest.raises(TextClfError, match="--missing-label -1"):
        labels(label=[-1, 0, 1])


def test_a_blank_row_is_unlabelled(notes):
    cells = ["a;b", "a", "", "b", None]
    assert labels({"multi_label": True}, label=cells) == ["a; b", "a", "b"]
    assert "--blank-means-no-tag" in notes.text
    assert labels({"multi_label": True, "blank_means_no_tag": True}, label=cells) == ["a; b", "a", "", "b", ""]


def test_rows_that_an_annotator_never_reached():
    cells = [["a", "b"], ["a"], ["b"]] * 5 + [[]] * 20
    with pytest.raises(TextClfError, match="last 20 rows"):
        labels(label=cells)
    assert len(labels({"missing_label": "[]"}, label=cells)) == 15
    assert len(labels({"blank_means_no_tag": True}, label=cells)) == 35


def test_rare_tags_beside_common_ones_are_no_ids():
    assert len(labels({"multi_label": True}, label=[f"common;rare{index}" for index in range(40)])) == 40


def test_a_models_answers_are_not_the_truth(notes):
    answers = {"channel": ["mail", "chat"] * 2, "label": ["a", "unsure", "b", "a"], "score": [0.9, 0.4, 1.0, 0.7512]}
    with pytest.raises(TextClfError, match=r"a model's answers.*--label-column"):
        labels(**answers)
    assert labels(**answers, category=list("xyxy")) == list("xyxy")
    assert labels({"label_column": "label"}, **answers) == ["a", "b", "a"]
    assert "holds a model's answers" in notes.text
    assert labels(label=["a", "b"], score=[4, 17]) == ["a", "b"]
