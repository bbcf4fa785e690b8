"""Texts that a model cannot read, and texts unlike its own."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from support import QUICK, ROOT, sample
from transformers import AutoTokenizer

from hf_textclf import TextClassifier, evaluate, export_onnx, predict_file, train

ILLEGIBLE = ["택배가 안 왔어요.", "Где моя посылка?", "asdfghjkl", "xqzt vvkp wqpz", "ฮฮฮ", "???", "🫠"]
WEATHER = [
    f"{day}の{place}は{sky}、風が強まるでしょう"
    for day in ("今夜", "週末")
    for place in ("山沿い", "海岸")
    for sky in ("雪", "曇り", "雷雨")
]


def decisions(model, texts, folder):
    session = onnxruntime.InferenceSession(export_onnx(model, folder))
    batch = AutoTokenizer.from_pretrained(model.folder)(texts, padding=True, return_tensors="np")
    return session.run(["decisions"], dict(batch))[0]


def test_illegible_texts_are_unsure_everywhere(router, command, tmp_path):
    texts, expected = [*ILLEGIBLE, "My parcel has not arrived", "請求書が届きません"], ["unsure"] * 8
    expected.append(router.labels[router.predict_proba(texts)[-1].argmax()])
    assert router.predict(texts) == [answer["label"] for answer in router(texts)] == expected
    assert [line.split("\t")[0] for line in command("predict", router.folder, *texts)[1].splitlines()] == expected
    assert decisions(router, texts, tmp_path).tolist() == [-1] * 8 + [router.labels.index(expected[-1])]


def test_an_illegible_text_is_not_said_to_have_no_tag(tagger, tmp_path):
    texts = ["荷物が届きません", "sdfkjh qwzx", "", "I forgot my password"]
    assert tagger.predict(texts)[:3] == [["unsure"], ["unsure"], []]
    assert tagger.answer(texts).columns(as_cells=True)["label"] == ["unsure", "unsure", "", "account"]
    assert decisions(tagger, texts, tmp_path).min(axis=1).tolist() == [-1, -1, 0, 0]


@pytest.mark.parametrize(
    ("language", "tokens"), [("en", "subwords"), ("ja", "subwords"), ("ja", "characters"), ("ja", "mecab")]
)
def test_new_texts_of_the_same_kind_are_answered_and_on_the_scale(language, tokens, tmp_path):
    rows = sample(language).sample(frac=1, random_state=0)
    model = train(rows[:240], tmp_path, tokens=tokens, **QUICK)
    assert model.predict(rows.text[240:]).count("unsure") <= 2
    familiarity = model.familiarity(rows.text[240:])
    assert (familiarity.dtype, familiarity.shape) == (np.float32, (120,))
    assert np.median(familiarity) == pytest.approx(1, abs=0.4)
    assert np.mean(familiarity < 0) < 0.15


def test_codes_are_legible_to_a_model_of_codes(tmp_path):
    rng = np.random.default_rng(0)
    for letters in ("0123456789", "qwxzkjv"):
        texts = [letters[i % 2] * 3 + "-" + "".join(rng.choice(list(letters), 4)) for i in range(200)]
        rows = pd.DataFrame({"text": texts, "label": ["a", "b"] * 100})
        assert train(rows[:150], tmp_path, **QUICK).predict(texts[150:]) == ["a", "b"] * 25


def test_a_target_precision_declines_off_topic_texts(router, tmp_path):
    careful = train(sample("ja"), tmp_path / "model", target_precision=0.5, **QUICK | {"epochs": 8})
    strangers = [text for text, known in zip(WEATHER, careful.familiarity(WEATHER), strict=True) if known < 0]
    assert len(strangers) > 8
    assert careful.checkpoint.labels.unsure_below == 0
    assert set(careful.predict(strangers)) == {"unsure"} != set(router.predict(strangers))
    assert set(decisions(careful, strangers, tmp_path / "onnx")) == {-1}


def test_a_file_unlike_the_training_texts_gets_a_warning(router, notes, tmp_path):
    predict_file(router, sample("ja"), tmp_path / "out.csv")
    assert "unlike" not in notes.text
    predict_file(router, pd.DataFrame({"text": [*WEATHER, ILLEGIBLE[0]]}), tmp_path / "out.csv")
    evaluate(router, pd.DataFrame({"text": WEATHER, "label": "配送"}))
    assert notes.text.count("unlike those that the model was trained on") == 2
    assert "cannot read" in notes.text


def test_a_continued_model_reads_its_old_texts_and_its_new(router, tmp_path):
    model = train(sample("en")[:150], tmp_path, from_model=router, epochs=2, validation_folds=1)
    for texts in (sample("ja").text, sample("en").text[150:]):
        assert model.predict(texts).count("unsure") <= 4
        assert np.median(model.familiarity(texts)) > 0.5


def test_a_model_without_evidence_answers_whatever_has_tokens():
    for folder in (ROOT / "tests" / "saved_models" / "format-1").iterdir():
        if folder.is_dir():
            model = TextClassifier.from_pretrained(folder)
            assert (model.answer(ILLEGIBLE).best >= -1).all()
            assert model.familiarity("ฮฮฮ") < 0.5
