"""Learning from texts without labels."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import QUICK, sample

from hf_textclf import TextClfError, train
from hf_textclf.spec.labels import Labels
from hf_textclf.spec.tags import Tags
from hf_textclf.training import fitting, frozen_teacher, heads, tuned_teacher


def accuracy(model, rows):
    return np.mean(model.predict(rows.text) == rows.label)


@pytest.fixture
def sheet():
    """Six labels for each class, and 250 blank rows. The other 74 rows are for scoring."""
    rows = sample("en")
    labelled = rows.groupby("label").head(6)
    rest = rows.drop(labelled.index).sample(frac=1, random_state=0)
    return pd.concat([labelled, rest[:250].assign(label="")]), rest[250:]


@pytest.fixture
def read(monkeypatch):
    """The texts that the tiny encoder reads. It knows nothing, so it is given vectors that tell their classes."""
    texts, classes = [], dict(zip(sample("en").text, pd.factorize(sample("en").label)[0], strict=True))
    tokens_of = frozen_teacher.their_tokens

    def remembered(tokenizer, given, max_length):
        texts[:] = given
        return tokens_of(tokenizer, given, max_length)

    def vectors(*_):
        return np.eye(8)[[classes[text] for text in texts]] + np.random.default_rng(0).normal(0, 0.1, (len(texts), 8))

    monkeypatch.setattr(frozen_teacher, "their_tokens", remembered)
    monkeypatch.setattr(frozen_teacher, "outputs_of", vectors)
    return texts


def test_blank_rows_are_learned_from_by_default(sheet, read, encoder, tmp_path):
    rows, others = sheet
    options = {"embeddings": encoder, "epochs": 8, "validation_folds": 3}
    taught, alone = train(rows, tmp_path / "a", **options), train(rows, tmp_path / "b", use_blank_rows=False, **options)
    assert accuracy(taught, others) > accuracy(alone, others) + 0.1
    assert taught.report["scores"]["accuracy"] > alone.report["scores"]["accuracy"]
    assert [taught.report[key] for key in ("rows", "model_labelled_rows")] == [36, 250]
    assert (alone.report["model_labelled_rows"], alone.report["teacher"]) == (0, None)
    card = (taught.folder / "README.md").read_text("utf-8")
    assert "250 more that are model-labelled" in card
    assert str(encoder) not in card + str(taught.report)


def test_no_validation_label_or_test_text_reaches_the_lesson(sheet, read, encoder, tmp_path, monkeypatch):
    (rows, others), lessons = sheet, []

    def twice(bench):
        """Again with other labels for the first fold's validation rows."""
        job, targets = bench.job, bench.job.examples.targets
        lessons.append(frozen_teacher.frozen_lesson(bench))
        bench.job = replace(job, examples=replace(job.examples, targets=np.where(job.folds[0], 5 - targets, targets)))
        lessons.append(frozen_teacher.frozen_lesson(bench))
        bench.job = job

    monkeypatch.setattr(fitting, "frozen_lesson", twice)
    train(rows, tmp_path, embeddings=encoder, epochs=1, validation_folds=2, test=others, unlabelled=sample("en"))
    np.testing.assert_array_equal(*(lesson.teach(0, np.zeros((250, 6))) for lesson in lessons))
    assert not np.allclose(*(lesson.teach(1, np.zeros((250, 6))) for lesson in lessons))
    assert sorted(read) == sorted(rows.text)


def test_the_cost_is_bounded(sheet, encoder, tmp_path, monkeypatch):
    counted, outputs_of = [], frozen_teacher.outputs_of
    monkeypatch.setattr(frozen_teacher, "outputs_of", lambda *given: counted.append(given[1]) or outputs_of(*given))
    monkeypatch.setattr(frozen_teacher, "_ENCODER_WORK", 3000 * 24_000)  # it has 24,000 weights beside its table
    train(sheet[0], tmp_path, **QUICK | {"embeddings": encoder})
    [tokens] = counted
    assert 2800 < len(tokens.ids) < 3100


@pytest.mark.parametrize(("blanks", "own_vectors", "reason"), [(20, False, "too few"), (250, True, "no encoder")])
def test_it_is_skipped_where_it_cannot_help(sheet, read, encoder, tmp_path, notes, blanks, own_vectors, reason):
    model = train(sheet[0][: 36 + blanks], tmp_path, **QUICK | ({} if own_vectors else {"embeddings": encoder}))
    assert (read, model.report["model_labelled_rows"]) == ([], 0)
    assert reason in notes.text


def test_unlabelled_texts_with_nobody_to_label_them_are_refused(tmp_path):
    with pytest.raises(TextClfError, match="needs a --teacher"):
        train(sample("en"), tmp_path, unlabelled=sample("ja"), **QUICK)


@pytest.mark.parametrize("kind", [Labels, Tags])
def test_the_head_is_only_as_sure_as_the_vectors_allow(kind):
    rng, labels = np.random.default_rng(0), kind(("a", "b", "c"))
    ids = rng.integers(3, size=400)
    targets = labels.targets(ids[:, None])
    for signal, low, high in ((0, 0.25, 0.45), (5, 0.95, 1)):
        vectors = signal * np.eye(20)[ids] + rng.normal(size=(400, 20)) / 2
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        logits = heads.ridge_logits(vectors[:200], targets[:200], labels, vectors[200:])
        assert low < labels.probabilities(logits).max(axis=1).mean() <= high


def test_clusters_mend_noisy_guesses():
    rng, labels = np.random.default_rng(0), Labels(("a", "b", "c"))
    ids = rng.integers(3, size=600)
    vectors = heads.unit(np.eye(10)[ids] + rng.normal(size=(600, 10)) / 4).astype(np.float32)
    noisy = np.eye(3)[ids[6:]] + rng.normal(size=(594, 3)) * 0.7
    mended = heads.with_clusters(vectors[:6], ids[:6], labels, vectors[6:], noisy)
    assert np.mean(mended.argmax(1) == ids[6:]) > np.mean(noisy.argmax(1) == ids[6:]) + 0.15


def test_a_tuned_teacher_never_sees_held_out_rows(encoder, tmp_path, monkeypatch):
    rows, seen, validation = sample("en"), set(), []
    tokens_of, fine_tune = tuned_teacher.their_tokens, tuned_teacher.fine_tune
    monkeypatch.setattr(tuned_teacher, "their_tokens", lambda *given: seen.update(given[1]) or tokens_of(*given))
    monkeypatch.setattr(
        tuned_teacher, "fine_tune", lambda *given: seen.update(given[2].texts()) or fine_tune(*given, epochs=1)
    )
    monkeypatch.setattr(
        fitting,
        "tuned_lesson",
        lambda bench: validation.extend(bench.job.validation.texts()) or tuned_teacher.tuned_lesson(bench),
    )
    train(rows[:100], tmp_path, test=rows[100:150], teacher=encoder, unlabelled=rows[:170], **QUICK)
    assert validation
    assert seen & set(rows.text) == set(rows.text[:170]) - {*validation, *rows.text[100:150]}
    assert len(seen) > 1000


def test_a_ready_classifier_teaches_what_the_labels_cannot(router, tmp_path):
    rows, options = sample("ja"), QUICK | {"epochs": 4, "ngrams": False, "min_rows": 1}
    few = rows.groupby("label").head(10)
    alone = train(few, tmp_path / "alone", **options)
    taught = train(few, tmp_path / "taught", teacher=router.folder, unlabelled=rows, **options)
    assert accuracy(taught, rows) > accuracy(alone, rows) + 0.15
    assert vars(taught.checkpoint.network) == vars(alone.checkpoint.network)


def test_a_bad_teacher_changes_nothing(tmp_path):
    rows, options = sample("ja"), QUICK | {"epochs": 8, "ngrams": False}
    names = rows.label.unique()
    muddled = rows.assign(label=rows.label.map(dict(zip(names, np.roll(names, 1), strict=True))))
    train(muddled, tmp_path / "teacher", **options)
    alone = train(rows[:150], tmp_path / "alone", **options)
    taught = train(rows[:150], tmp_path / "taught", teacher=tmp_path / "teacher", **options)
    assert taught.report["teacher"] is None
    np.testing.assert_array_equal(taught.predict_proba(rows.text), alone.predict_proba(rows.text))
