"""A small sheet is scored on all its rows."""

import numpy as np
import pandas as pd
import pytest
from support import QUICK, sample

from hf_textclf import TextClfError, TrainingOptions, train

SMALL = QUICK | {"validation_folds": None}


def test_every_row_is_scored_once_beside_the_baselines(tmp_path, command):
    model = train(sample("en"), tmp_path, **SMALL)
    report, (low, high) = model.report, model.report["scores"]["accuracy_interval"]
    assert report["folds"] == 5
    assert [scores["rows"] for scores in (report["scores"], *report["baselines"].values())] == [360] * 3
    assert low < report["scores"]["accuracy"] < high
    assert 0.12 < high - low < 0.17
    assert report["baselines"]["TF-IDF + SVM"]["accuracy"] > 0.6
    assert "360 rows, by 5-fold cross-validation" in (tmp_path / "README.md").read_text("utf-8")


def test_random_labels_score_as_chance_even_when_rows_are_repeated(tmp_path):
    rows = sample("en")[:200].assign(label=np.random.default_rng(0).choice(["a", "b"], 200))
    model = train(pd.concat([rows, rows]), tmp_path, **SMALL | {"epochs": 4})
    assert model.report["scores"]["accuracy"] < 0.6
    assert model.predict_proba(sample("en").text[200:]).max(axis=1).mean() < 0.6


def test_a_target_precision_holds_on_new_rows_and_every_row_is_learned(tmp_path):
    rows = sample("en").sample(frac=1, random_state=0)
    model = train(rows[:260], tmp_path, target_precision=0.9, **SMALL | {"epochs": 4})
    answers = np.array(model.predict(rows.text[260:]))
    assert 0.1 < np.mean(answers != "unsure") == pytest.approx(model.report["scores"]["answered"], abs=0.2)
    assert np.mean((answers == rows.label[260:])[answers != "unsure"]) > 0.85
    assert np.mean(np.array(model.labels)[model.predict_proba(rows.text[:260]).argmax(1)] == rows.label[:260]) > 0.97


def test_the_smallest_sheet_and_a_class_of_one_row(tmp_path):
    rows = pd.DataFrame({"text": ["good one", "good two", "bad one", "bad two", "odd"], "label": list("aabbc")})
    assert train(rows, tmp_path, **SMALL).report["scores"]["rows"] == 5


@pytest.mark.parametrize(
    ("rows", "options", "folds"),
    [
        (1999, {}, 5),
        (2000, {}, 1),
        (300, {"validation_share": 0.3}, 1),
        (300, {"refit": False}, 1),
        (300, {"teacher": "a/b"}, 1),
        (5000, {"validation_folds": 3}, 3),
    ],
)
def test_when_rows_are_cross_validated(rows, options, folds):
    assert TrainingOptions(**options).for_rows(rows).validation_folds == folds


def test_own_validation_rows_exclude_folds(tmp_path):
    with pytest.raises(TextClfError, match="either"):
        train(sample("en")[:200], tmp_path, validation=sample("en")[200:], **QUICK | {"validation_folds": 3})
