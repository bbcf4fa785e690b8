"""`compare`, `search` and `audit`."""

import json

import numpy as np
import pandas as pd
import pytest
from support import CORPORA, QUICK, QUICK_FLAGS, SAMPLES, needs_corpora, sample

import hf_textclf
from hf_textclf import TextClfError
from hf_textclf.studies import searching


def test_compare_runs_everything_on_the_same_folds(command, tmp_path):
    arguments = [
        "--preset",
        "default",
        "--set",
        "seed=0",
        "--set",
        "kernel-sizes=2,3 no-ngrams",
        "--folds",
        2,
        "--chart",
        tmp_path / "c.svg",
    ]
    code, out, _ = command("compare", SAMPLES / "support_en.csv", *arguments, *QUICK_FLAGS, "--json")
    default, same, other, baseline = map(json.loads, out.splitlines())
    assert (code, default["runs"], default["training_rows"], baseline["name"]) == (0, 2, 180, "TF-IDF + SVM")
    assert default["accuracy"] == same["accuracy"] != other["accuracy"]
    assert default["accuracy_interval"][0] < default["accuracy"] < default["accuracy_interval"][1]
    assert "kernel-sizes=2,3 no-ngrams" in (tmp_path / "c.svg").read_text()


def test_the_two_studies(command, tmp_path):
    _, out, _ = command("compare", SAMPLES / "support_en.csv", "--study", "widths", *QUICK_FLAGS)
    assert out.count("train loss") == 7
    assert "widths 3+4+5" in out
    results = hf_textclf.compare(sample("en"), study="sizes", chart=tmp_path / "sizes.png", **QUICK)
    ours = [result for result in results if result["name"] == "default"]
    assert [result["training_rows"] for result in ours] == [30, 72, 144, 288]
    assert ours[-1]["accuracy"] > ours[0]["accuracy"]


def test_the_procedure_finds_the_best_of_a_known_landscape():
    def attempt(step, settings):
        gains = {1: 0.60, 2: 0.70, 3: 0.75, 4: 0.72, 5: 0.1}
        widths = sorted((gains[width] for width in settings["kernel_sizes"]), reverse=True)
        accuracy = (
            widths[0]
            + 0.02 * (len(widths) > 1)
            + 0.02 * (settings["num_filters"] >= 256)
            - 0.1 * (settings["embedding_size"] < 64)
        )
        trail.append(
            {"step": step, "settings": settings, "accuracy": accuracy, "megabytes": settings["embedding_size"] / 10}
        )
        return trail[-1]

    trail = []
    searching._procedure(attempt, 256, 15)
    best = max(searching._fitting(trail, 15), key=searching._merit)
    assert best["settings"] == {"kernel_sizes": [3, 4], "num_filters": 256, "embedding_size": 64}


def test_search_resumes_and_saves_a_winner_within_its_size(tmp_path, monkeypatch):
    calls, trial = [], searching.trial

    def counted(*arguments):
        calls.append(arguments)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return trial(*arguments)

    monkeypatch.setattr(searching, "trial", counted)
    options = {"embeddings": "none", "epochs": 1, "max_megabytes": 0.7}
    with pytest.raises(KeyboardInterrupt):
        hf_textclf.search(sample("en"), tmp_path, **options)
    model = hf_textclf.search(sample("en"), tmp_path, **options)
    assert len(calls) == len(model.report["search"]) + 1
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 0.7e6
    assert not list(tmp_path.glob(".*"))


def test_search_keeps_to_its_budget_and_its_limit(tmp_path):
    assert (
        len(hf_textclf.search(sample("en"), tmp_path, time_budget="0s", embeddings="none", epochs=1).report["search"])
        == 1
    )
    with pytest.raises(TextClfError, match="No model fits"):
        hf_textclf.search(sample("en"), tmp_path, max_megabytes=0.01, embeddings="none", epochs=1)


def test_audit_finds_what_was_planted(tmp_path):
    rows = sample("ja")
    flipped = np.arange(10, 360, 20)
    rows.loc[flipped, "label"] = [{"解約": "配送"}.get(label, "解約") for label in rows.label[flipped]]
    extra = pd.DataFrame(
        {"text": [rows.text[0] + " ", rows.text[1], "ひとつだけ"], "label": [rows.label[0], "その他", "その他"]}
    )
    found = hf_textclf.audit(
        pd.concat([rows, extra]), test=rows[5:7], output=tmp_path / "suspects.xlsx", embeddings="none"
    )
    assert [entry["rows"] for entry in found["duplicates"]] == [[1, 361]]
    assert [entry["rows"] for entry in found["conflicts"]] == [[2, 362]]
    assert (found["rare_classes"], found["test_rows_in_training"]) == (["その他"], [1, 2])
    assert (
        np.isin(flipped + 1, pd.read_excel(tmp_path / "suspects.xlsx", engine="openpyxl").row[:36]).sum() >= 7
    )  # by chance, 2


@needs_corpora
def test_audit_finds_the_sentence_with_both_labels(command):
    code, out, _ = command("audit", CORPORA / "questions", "--embeddings", "none")
    assert code == 0
    assert "Texts under different labels: 1" in out
