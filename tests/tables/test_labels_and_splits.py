import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_textclf import TextClfError
from hf_textclf.spec.labels import Labels
from hf_textclf.spec.read_options import ReadOptions
from hf_textclf.tables.examples import load_examples
from hf_textclf.tables.splits import fold_numbers, hold_out


def examples_of(labels, texts=None, **options):
    texts = texts or [f"text {index}" for index in range(len(labels))]
    return load_examples(pd.DataFrame({"text": texts, "label": labels}), ReadOptions(**options))


def test_spaces_width_and_case_make_one_class(notes):
    examples = examples_of(["Billing", "billing. ", "Billing", "Ｂｉｌｌｉｎｇ", "配 送", "配送", "配送"])
    assert examples.labels.names == ("Billing", "配送")
    assert examples.counts().tolist() == [4, 3]
    assert "are one class" in notes.text


def test_a_models_labels_keep_their_ids_even_if_two_are_one_spelling():
    frame = pd.DataFrame({"text": ["x", "y", "z"], "label": ["a.", "b", "c"]})
    examples = load_examples(frame, known=Labels(("a", "a.", "b")))
    assert (examples.labels.names, examples.targets.tolist()) == (("a", "a.", "b", "c"), [0, 2, 3])


def test_labels_are_not_guessed_to_be_numbers_or_missing():
    labels = examples_of(["NA", "None", "01", "1"]).labels
    assert (set(labels.names), labels.kind) == ({"NA", "None", "01", "1"}, "single")


def test_failed_formulas_and_a_total_row_are_no_labels():
    examples = examples_of(["1", "#N/A", "2.000e+00", "3", "6"], ["a", "b", "c", "total", "合計"])
    assert (examples.labels.names, examples.row_numbers.tolist()) == (("1", "2", "3"), [1, 3, 4])


def test_ratings_are_ordered_grades():
    labels = examples_of(["10", "1", "2", "３", "4.0", "4"]).labels
    assert (labels.names, labels.kind) == (("1", "2", "3", "4", "10"), "ordered")
    assert examples_of(["1", "2", "3"], ordered=False).labels.kind == "single"
    assert examples_of(["200", "404", "500"]).labels.kind == "single"


@pytest.mark.parametrize(
    "cell", ["請求、配送", "請求;配送", "請求, 配送", "['請求','配送']", '["請求", "配送"]', "['請求' '配送']"]
)
def test_lists_in_a_cell(cell):
    examples = examples_of([cell, "請求", "配送", "[]", ""], multi_label=True)
    assert examples.labels.names == ("請求", "配送")
    assert examples.targets.tolist() == [[True, True], [True, False], [False, True], [False, False]]
    with pytest.raises(TextClfError, match="--multi-label"):
        examples_of([cell, "請求", "配送"])


def test_real_lists_need_no_option_and_a_comma_can_be_part_of_a_name():
    assert examples_of([["a", "b"], ["a"], []]).targets.sum(axis=1).tolist() == [2, 1, 0]
    assert examples_of(["Food, drink", "Travel"]).labels.names == ("Food, drink", "Travel")


@settings(max_examples=40)
@given(
    st.lists(st.integers(0, 40), min_size=30, max_size=120).filter(lambda ids: len(set(ids)) > 12), st.integers(0, 9)
)
def test_splits_keep_copies_together_and_every_class_in_training(ids, seed):
    texts = [f"{'text' if row % 2 else 'ＴＥＸＴ '} {id_}" for row, id_ in enumerate(ids)]
    examples = examples_of(["abcd"[min(3, id_ // 3)] for id_ in ids], texts)
    held, folds, ids = hold_out(examples, 0.3, seed), fold_numbers(examples, 3, seed), np.array(ids)
    assert held.any()
    assert not set(ids[held]) & set(ids[~held])
    assert examples.select(~held).counts().all()
    assert len(set(zip(ids, folds, strict=True))) == len(set(ids))
    assert set(folds) == {0, 1, 2}


def test_the_validation_split_is_stratified():
    examples = examples_of(["a"] * 900 + ["b"] * 90 + ["c"] * 10)
    assert examples.select(hold_out(examples, 0.1, 0)).counts().tolist() == [90, 9, 1]
