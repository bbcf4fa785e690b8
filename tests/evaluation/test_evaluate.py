import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from support import QUICK, sample

import hf_textclf
from hf_textclf import TextClfError
from hf_textclf.evaluation.metrics import ClassificationReport


def test_the_metric_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    truth = rng.integers(5, size=300)
    guess = np.where(rng.random(300) < 0.6, truth, rng.integers(4, size=300))
    scores = ClassificationReport(keep_in_memory=True).compute(
        predictions=guess, references=truth, names=list("12345"), kind="ordered"
    )
    assert scores["macro_f1"] == pytest.approx(metrics.f1_score(truth, guess, average="macro"))
    assert scores["weighted_f1"] == pytest.approx(metrics.f1_score(truth, guess, average="weighted"))
    assert scores["mae"] == pytest.approx(metrics.mean_absolute_error(truth, guess))
    assert scores["quadratic_kappa"] == pytest.approx(metrics.cohen_kappa_score(truth, guess, weights="quadratic"))


def test_a_label_that_the_model_lacks_counts_as_a_mistake(router):
    rows = pd.DataFrame({"text": ["解約したいです", "返品したいです"], "label": [" 解約", "その他"]})
    assert hf_textclf.evaluate(router, rows)["accuracy"] == 0.5
    with pytest.raises(TextClfError, match="not the model's"):
        hf_textclf.evaluate(router, rows[1:])


def test_against_fails_only_on_a_real_regression(router, command, tmp_path):
    rows = sample("ja")
    rows.assign(text="あの、" + rows.text).to_csv(tmp_path / "rows.csv")
    hf_textclf.train(rows[rows.label != "アカウント"], tmp_path / "lacking", **QUICK)
    code, out, _ = command(
        "evaluate", tmp_path / "lacking", tmp_path / "rows.csv", "--against", router.folder, "--json"
    )
    assert code == 1
    assert [entry["label"] for entry in json.loads(out)["against"]["classes"] if entry["regression"]] == ["アカウント"]
    for older in (tmp_path / "lacking", router.folder):
        code, out, _ = command(
            "evaluate", router.folder, tmp_path / "rows.csv", "--against", older, "--report", tmp_path
        )
        assert code == 0
        assert "Nothing got worse" in out


@pytest.mark.parametrize("model", ["router", "tagger"])
def test_the_report_is_self_contained_and_markup_stays_text(model, request, tmp_path):
    classifier = request.getfixturevalue(model)
    attack = pd.DataFrame({"text": ["<script>cancel my subscription 解約</script>"], "label": ["<img src=x>"]})
    hf_textclf.evaluate(
        classifier,
        pd.concat([sample("ja" if model == "router" else "en")[:20], attack]),
        report=tmp_path,
        against=classifier,
        keep_seen=True,
    )
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<script" not in page
    assert "&lt;img src=x&gt;" in page
    assert page.count("<img") == page.count('src="data:image/svg+xml') == 4
    assert ("Confusion matrix" in page) == (model == "router")
    assert "background: rgb(249" in page
