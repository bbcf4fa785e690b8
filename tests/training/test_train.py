import json
import re

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import softmax
from support import QUICK, ROOT, SAMPLES, python, sample

from hf_textclf import TextClassifier, TextClfError, TrainingOptions, train
from hf_textclf.spec.options import OPTIMIZERS, resolve_options
from hf_textclf.spec.presets import PRESETS
from hf_textclf.tables.examples import load_examples
from hf_textclf.training.building import build_model


def accuracy(model, rows):
    return np.mean(model.predict(rows.text) == rows.label)


def weights(model):
    return (model.folder / "model.safetensors").read_bytes()


def test_the_default_recipe_learns_and_reports_beside_baselines(router):
    report = router.report
    assert report["scores"]["accuracy"] > 0.55 > 0.2 > report["baselines"]["majority class"]["accuracy"]
    assert report["baselines"]["TF-IDF + SVM"]["accuracy"] > 0.5
    assert report["scores"]["rows"] == 72


def test_the_same_seed_gives_the_same_model_from_any_form_of_the_file(tmp_path):
    sample("ja").rename(columns={"text": "本文", "label": "分類"}).to_excel(tmp_path / "a.xlsx", startrow=2)
    first, second = train(sample("ja"), tmp_path / "1", **QUICK), train(tmp_path / "a.xlsx", tmp_path / "2", **QUICK)
    assert weights(first) == weights(second) != weights(train(sample("ja"), tmp_path / "3", seed=1, **QUICK))


def test_stops_early_and_keeps_the_best_epoch(tmp_path):
    options = {
        "epochs": 40,
        "patience": 2,
        "monitor": "accuracy",
        "ngrams": False,
        "refit": False,
        "schedule": "constant",
    }
    report = train(sample("en"), tmp_path, **QUICK | options | {"learning_rate": 0.02}).report
    accuracies = [entry["validation_accuracy"] for entry in report["history"]]
    assert len(accuracies) == np.argmax(accuracies) + 3
    assert report["scores"]["accuracy"] == pytest.approx(max(accuracies))


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_trains_saves_and_reloads(preset, encoder, tmp_path):
    pretrained = {} if "embeddings" in PRESETS[preset] else {"embeddings": encoder}
    rows = sample("en")[:80]
    model = train(rows, tmp_path, preset=preset, epochs=1, **pretrained)
    assert bool(model.report["table"]) == bool(pretrained)
    assert np.ptp(TextClassifier.from_pretrained(tmp_path).predict_proba(rows.text), axis=0).max() > 0


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_every_optimiser_lowers_the_loss(optimizer, tmp_path):
    history = train(
        sample("en"), tmp_path, **QUICK | {"epochs": 4, "optimizer": optimizer, "ngrams": False, "refit": False}
    ).report["history"]
    assert history[-1]["train_loss"] < history[0]["train_loss"] - 0.03


def test_any_option_overrides_a_preset():
    assert resolve_options({"preset": "word-lstm", "lstm_size": 7}).lstm_size == 7
    assert resolve_options({"preset": "word-lstm", "architecture": "cnn"}).pooling == "max"
    assert not resolve_options({"preset": "onehot-cnn", "embeddings": "auto"}).one_hot


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"pooling": "last"}, "needs an LSTM"),
        ({"one_hot": True, "embeddings": "a/b"}, "One-hot"),
        ({"freeze_embeddings": True, "embeddings": "none"}, "pretrained"),
        ({"tokens": "characters", "with_characters": True}, "already"),
        ({"lstm_size": 9}, "--architecture lstm"),
        ({"architecture": "cnn-lstm", "kernel_sizes": [], "embeddings": "none"}, "at least one kernel size"),
        ({"epochs": 0}, "--epochs is 0"),
        ({"epocs": 1}, "Did you mean 'epochs'"),
        ({"tokens": "words", "embeddings": "none"}, "--tokens mecab"),
        ({}, "cannot be reached.*--embeddings none"),
    ],
)
def test_what_makes_no_sense_is_refused_and_leaves_nothing(options, reason, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "empty cache"))
    with pytest.raises(TextClfError, match=reason):
        train(sample("ja"), tmp_path / "model", **options)
    assert not (tmp_path / "model").exists()


def test_a_rare_class_is_kept_and_shown(tmp_path):
    rows = sample("ja")
    faults, others = rows[rows.label == "不具合"], rows[rows.label != "不具合"].text.tolist()
    common = [others[i % 300] + others[i // 300] for i in range(990)]
    data = pd.DataFrame(
        {"text": common + [f"障害です。{text}" for text in faults.text[:10]], "label": ["一般"] * 990 + ["障害"] * 10}
    )
    model = train(data, tmp_path, embeddings="none", epochs=3, validation_folds=1)
    assert model.predict([f"障害です。{text}" for text in faults.text[10:]]).count("障害") > 40
    assert model.report["scores"]["macro_f1"] > model.report["baselines"]["majority class"]["macro_f1"]


def test_a_class_of_one_row_and_a_long_text_are_named(tmp_path, notes):
    rows = pd.concat([sample("ja")[:100], pd.DataFrame({"text": ["詳細です。" * 20_000], "label": ["その他"]})])
    assert "その他" in train(rows, tmp_path, **QUICK).labels
    assert "'その他' (1)" in notes.text
    assert re.search(r"1 row\(s\) reach 32,768 tokens.*Prediction reads on", notes.text)


def test_the_smallest_data_trains(tmp_path):
    rows = pd.DataFrame({"text": ["good one", "good two", "bad one", "bad two"], "label": ["配送", "配送", "10", "10"]})
    assert train(rows, tmp_path, **QUICK).predict(["good", "bad"]) == ["配送", "10"]


def test_ratings_report_their_own_metrics(tmp_path):
    rows = sample("en").assign(label=lambda rows: pd.factorize(rows.label)[0])
    scores = train(rows, tmp_path, **QUICK).report["scores"]
    assert 0 < scores["mae"] < 1.5
    assert scores["quadratic_kappa"] > 0.3


def test_tags_get_their_own_cutoffs(tagger):
    assert len(set(json.loads((tagger.folder / "config.json").read_text())["cutoffs"])) > 3
    assert {"account", "cancellation"} <= set(tagger.predict(["I forgot my password, cancel my subscription"])[0])
    assert tagger.report["scores"]["micro_f1"] > 0.5


def test_a_target_precision_makes_the_model_decline(tmp_path):
    rows = sample("en")
    model = train(rows[:260], tmp_path, test=rows[260:], target_precision=0.9, **QUICK)
    scores, answers = model.report["scores"], np.array(model.predict(rows.text[260:]))
    assert 0 < scores["answered"] == np.mean(answers != "unsure") < 1
    assert (
        scores["answered_precision"] == np.mean((answers == rows.label[260:])[answers != "unsure"]) > scores["accuracy"]
    )


@pytest.mark.parametrize("tokens", ["subwords", "words", "mecab", "pretrained"])
def test_the_folder_holds_nothing_private(tokens, encoder, tmp_path):
    secret = pd.DataFrame({"text": ["Quixotique Zbigniew 09055512345 " * 9 + "鬱"] * 3, "label": "billing"})
    options = {"embeddings": encoder} if tokens == "pretrained" else {"tokens": tokens}
    pd.concat([sample("en"), secret]).to_csv(tmp_path / "customers.csv")
    folder = train(tmp_path / "customers.csv", tmp_path / "model", **QUICK | options).folder
    assert {path.suffix for path in folder.iterdir()} == {".json", ".safetensors", ".py", ".md", ".svg"}
    content = b"".join(path.read_bytes() for path in folder.iterdir()).lower()
    for private in (
        "quixo",
        "zbign",
        "555123",
        "customers",
        str(tmp_path),
        str(encoder),
        str(ROOT),
        *sample("en").text[:30],
    ):
        assert private.lower().encode() not in content
    assert "鬱" not in (folder / "tokenizer.json").read_text("utf-8")


@pytest.mark.parametrize(
    "options", [{}, {"tokens": "mecab", "with_characters": True}, {"one_hot": True, "embedding_size": None}], ids=str
)
def test_continuing_adds_classes_and_words_and_keeps_the_old(options, tmp_path):
    rows = sample("ja")
    old_rows, new_rows = rows[rows.label != "アカウント"], rows[rows.label == "アカウント"]
    old = train(old_rows, tmp_path, **QUICK | {"epochs": 6, "min_rows": 2} | options)
    new = train(new_rows[:45], tmp_path, from_model=tmp_path, epochs=8, min_rows=2, validation_folds=1)
    assert new.labels == [*old.labels, "アカウント"]
    assert old.tokenizer.reference.get_vocab().items() < new.tokenizer.reference.get_vocab().items()
    assert accuracy(new, old_rows) > 0.75
    assert accuracy(new, new_rows[45:]) > 0.5
    with pytest.raises(TextClfError, match="cannot change with --from"):
        train(rows, tmp_path, from_model=new, num_filters=3)


def test_a_lone_new_class_leaves_the_old_their_texts_and_their_confidence(tmp_path):
    rows = sample("ja").sample(frac=1, random_state=0)
    is_new, is_kept = rows.label == "不具合", np.arange(len(rows)) < 270
    old, others = train(rows[is_kept & ~is_new], tmp_path, embeddings="none", refit=False), rows[~is_kept & ~is_new]
    new = train(rows[is_kept & is_new], tmp_path, from_model=old, validation_folds=3)
    assert accuracy(new, others) > accuracy(old, others) - 0.1
    assert accuracy(new, rows[~is_kept & is_new]) > 0.2
    before, after = (softmax(np.log(model.predict_proba(others.text)[:, :5]), axis=1) for model in (old, new))
    assert after.max(axis=1).mean() == pytest.approx(before.max(axis=1).mean(), abs=0.1)


def test_tags_without_new_rows_keep_their_cutoffs(tagger, tmp_path):
    rows = pd.DataFrame({"text": [f"thank you so much {word}" for word in sample("en").text[:40]], "label": "praise"})
    new = train(rows, tmp_path, from_model=tagger, epochs=2, validation_folds=1)
    assert new.checkpoint.labels.cutoffs[:-1] == tagger.checkpoint.labels.cutoffs
    assert "account" in new.predict(["I forgot my password"])[0]


def test_training_under_data_parallel(tmp_path, monkeypatch):
    class TwoDevices(torch.nn.DataParallel):
        """Splits a batch and gathers the outputs, as with two GPUs."""

        def forward(self, **inputs):
            halves = zip(*(tensor.chunk(2) for tensor in inputs.values()), strict=True)
            outputs = [self.module(**dict(zip(inputs, half, strict=True))) for half in halves]
            calls.append(len(outputs))
            return type(outputs[0])(
                **{name: torch.cat([torch.atleast_1d(found[name]) for found in outputs]) for name in outputs[0]}
            )

    calls = []
    monkeypatch.setattr(torch.nn, "DataParallel", TwoDevices)
    monkeypatch.setattr("transformers.TrainingArguments.n_gpu", 2)
    assert train(sample("en"), tmp_path, **QUICK | {"epochs": 4}).report["scores"]["accuracy"] > 0.5
    assert 2 in calls


def test_two_processes_train_one_model(tmp_path):
    options = {"embeddings": "none", "epochs": 4, "ngrams": False, "validation_folds": 2}
    (tmp_path / "run.py").write_text(
        "import torch, hf_textclf\n"
        f"model = hf_textclf.train({str(SAMPLES / 'support_ja.csv')!r}, {str(tmp_path / 'model')!r}, **{options})\n"
        "checksum = model.checkpoint.tensors['classifier.weight'].sum()\n"
        "print(f'{torch.distributed.get_world_size()}:{checksum} ', end='')"
    )
    launch = "-m torch.distributed.run --nproc-per-node 2 --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0"
    done = python(*launch.split(), "--local-addr", "127.0.0.1", tmp_path / "run.py", env={"GLOO_SOCKET_IFNAME": "lo"})
    model, single = TextClassifier.from_pretrained(tmp_path / "model"), train(sample("ja"), tmp_path / "one", **options)
    assert done.stdout.split() == [f"2:{model.checkpoint.tensors['classifier.weight'].sum()}"] * 2
    assert done.stderr.count("Saved to") == 1
    assert model.report["scores"]["accuracy"] == pytest.approx(single.report["scores"]["accuracy"], abs=0.12)


@pytest.mark.parametrize(("language", "widths"), [("en", [1, 2]), ("ja", [1, 2, 3])])
def test_many_rows_of_a_spaced_script_get_two_widths(language, widths):
    rows = sample(language)
    examples, options = load_examples(rows.loc[rows.index.repeat(6)]), TrainingOptions(embeddings="none")
    assert build_model(examples, options)[1].kernel_sizes == widths
    assert build_model(examples.sample(1999), options)[1].kernel_sizes == [1, 2, 3]
