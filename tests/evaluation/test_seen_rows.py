"""No score counts a row that the model learned from."""

import shutil

import pandas as pd
import pytest
from sheets import ENGLISH, JAPANESE, delimited, written
from support import QUICK, sample

from hf_textclf import TextClfError, compare, evaluate, predict_file, train
from hf_textclf.storage.seen_rows import SEEN_ROWS

NEW = pd.DataFrame(JAPANESE, columns=["text", "label"])


def test_evaluate_leaves_training_rows_out(router, notes):
    old = sample("ja").assign(text=lambda rows: rows.text + " ")
    with pytest.raises(TextClfError, match=r"All 360 rows.*--keep-seen"):
        evaluate(router, old)
    scores = evaluate(router.folder, pd.concat([old, NEW]))
    assert (scores["rows"], scores["seen_rows"]) == (6, 360)
    assert scores["accuracy"] == evaluate(router, NEW)["accuracy"]
    assert "360 of 366 rows" in notes.text
    assert evaluate(router, old, keep_seen=True)["rows"] == 360


def test_without_its_own_record_a_model_says_so(router, tagger, tmp_path, notes):
    copy = shutil.copytree(router.folder, tmp_path / "copy")
    shutil.copy(tagger.folder / SEEN_ROWS, copy)
    assert evaluate(copy, sample("ja"))["seen_rows"] == 0
    assert "no record" in notes.text


def test_our_own_output_is_not_scored_against(router, tmp_path):
    predict_file(router, NEW[["text"]], tmp_path / "guesses.csv")
    for call in (lambda path: evaluate(router, path), lambda path: train(path, tmp_path / "m", **QUICK)):
        with pytest.raises(TextClfError, match="a model's answers"):
            call(tmp_path / "guesses.csv")
    predict_file(router, NEW, tmp_path / "both.csv")
    assert evaluate(router, tmp_path / "both.csv") == evaluate(router, NEW)


def test_a_test_file_shares_the_encoding_and_loses_its_overlap(tmp_path):
    rows = [(f"Grüße {index}: {text}", label) for index in range(5) for text, label in ENGLISH]
    data, test = (
        written(tmp_path, delimited([("text", "label"), *part]), name, "mac_roman")
        for name, part in (("a.csv", rows[:24]), ("b.csv", rows[20:]))
    )
    options = QUICK | {"encoding": "mac_roman"}
    assert train(data, tmp_path / "m", test=test, **options).report["scores"]["rows"] == 6
    for call in (
        lambda: train(data, tmp_path / "m", test=data, **options),
        lambda: compare(data, test=data, **options),
    ):
        with pytest.raises(TextClfError, match="All 24 rows"):
            call()


def test_continuing_scores_only_new_rows(tmp_path):
    rows = sample("en")
    first = train(rows[:300], tmp_path / "first", **QUICK)
    for folds, least, most in ((1, 11, 20), (2, 60, 60)):
        second = train(rows, tmp_path / "second", from_model=first, epochs=1, validation_folds=folds)
        assert least <= second.report["scores"]["rows"] <= most
    with pytest.raises(TextClfError, match="already trained on 360 of these 360"):
        train(rows, tmp_path / "third", from_model=second)
    third = train(rows[300:], tmp_path / "third", from_model=first, epochs=1, validation_folds=1)
    with pytest.raises(TextClfError, match="All 300 rows"):
        evaluate(third, rows[:300])
