"""What Python users expect beyond the command."""

import inspect
import pickle
import shutil
from dataclasses import asdict, fields

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MultiLabelBinarizer
from support import QUICK, ROOT, SAMPLES, python, sample
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from transformers import TrainerCallback

from hf_textclf import TextClassifier, TextClfError, TextEstimator, TrainingOptions, evaluate, train

ROWS = sample("en")


def test_the_estimator_gives_labels_back_as_they_were():
    codes = ROWS.label.map(dict(zip(sorted(set(ROWS.label)), [-1, 0, 2, 10, 11, 300], strict=True)))
    estimator = TextEstimator(**QUICK)
    with pytest.raises(NotFittedError):
        estimator.predict(["text"])
    found = pickle.loads(pickle.dumps(estimator.fit(ROWS[["text"]], codes))).predict([*ROWS.text, "", None])
    assert (found.dtype, estimator.classes_.tolist()) == (np.int64, [-1, 0, 2, 10, 11, 300])
    assert np.mean(found[:-2] == codes) == estimator.score(ROWS.text, codes) > 0.8
    assert (estimator.classes_[estimator.predict_proba(ROWS.text).argmax(axis=1)] == found[:-2]).all()


def test_the_estimator_in_scikit_learns_tools():
    estimator = TextEstimator(kernel_sizes=[1, 2], **QUICK)
    assert clone(estimator).get_params() == estimator.get_params()
    assert repr(TextEstimator(epochs=4)) == "TextEstimator(epochs=4)"
    assert cross_val_score(estimator, ROWS.text, ROWS.label, cv=2, scoring="f1_macro").min() > 0.4
    steps = make_pipeline(FunctionTransformer(lambda frame: frame.text), estimator)
    search = GridSearchCV(steps, {"textestimator__ngrams": [False, True]}, cv=2, scoring="neg_log_loss")
    assert search.fit(ROWS, ROWS.label).best_params_ == {"textestimator__ngrams": True}
    assert search.predict(pd.DataFrame({"text": ["cancel my subscription"]})).tolist() == ["cancellation"]
    with pytest.raises(TypeError, match="epoch"):
        TextEstimator(epoch=1)


def test_the_estimator_takes_tags_and_refuses_numbers():
    tags = MultiLabelBinarizer().fit_transform([[label, label[0]] for label in ROWS.label])
    found = TextEstimator(**QUICK).fit(ROWS.text, tags).predict(ROWS.text)
    assert (found.shape, np.mean(found == tags) > 0.9) == (tags.shape, True)
    with pytest.raises(TextClfError, match="continuous"):
        TextEstimator(**QUICK).fit(ROWS.text, np.linspace(0, 1, len(ROWS)))


def test_save_pretrained(router, tmp_path):
    loaded = TextClassifier.from_pretrained(shutil.copytree(router.folder, tmp_path / "gone"))
    shutil.rmtree(tmp_path / "gone")
    loaded.save_pretrained(tmp_path / "copy")
    original, copy = (
        {path.name: path.read_bytes() for path in folder.iterdir()} for folder in (router.folder, tmp_path / "copy")
    )
    assert copy == original
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(TextClfError, match="would overwrite"):
        loaded.save_pretrained(tmp_path)


def test_validation_rows_of_ones_own(tmp_path, notes):
    model = train(ROWS[:300], tmp_path, validation=ROWS[290:], **QUICK)
    assert "10 of 70 rows" in notes.text
    assert (model.report["scores"]["rows"], model.report["options"]["refit"]) == (60, False)
    assert evaluate(model, ROWS[300:])["accuracy"] == pytest.approx(model.report["scores"]["accuracy"])
    with pytest.raises(TextClfError, match="All 60 rows"):
        evaluate(train(ROWS[:300], tmp_path, validation=ROWS[300:], refit=True, **QUICK), ROWS[300:])


def test_callbacks_and_tensorboard(tmp_path):
    class StopAfterTwo(TrainerCallback):
        def on_evaluate(self, args, state, control, **_):
            control.should_training_stop = state.epoch == 2

    model = train(ROWS, tmp_path, callbacks=[StopAfterTwo()], report_to="tensorboard", **QUICK | {"epochs": 9})
    [run] = (tmp_path / "runs").iterdir()
    logged = [event.value for event in EventAccumulator(str(run)).Reload().Scalars("eval/accuracy")]
    assert logged == pytest.approx([epoch["validation_accuracy"] for epoch in model.report["history"]])
    assert len(logged) == 2
    with pytest.raises(TextClfError, match="Cannot report to nowhere"):
        train(ROWS, tmp_path, report_to="nowhere", **QUICK)


def test_training_options_as_an_object(tmp_path):
    options = TrainingOptions(**QUICK, dropout=0.1)
    for model in (
        train(ROWS, tmp_path, options=options, seed=3),
        train(ROWS, tmp_path, **asdict(options) | {"seed": 3}),
    ):
        assert (model.report["options"]["dropout"], model.report["options"]["seed"]) == (0.1, 3)


def test_editors_see_the_options_of_train(tmp_path):
    parameters = inspect.signature(train).parameters
    assert {part.name for part in fields(TrainingOptions)} | {"sheet", "test", "validation"} < set(parameters)
    assert list(parameters)[:2] == ["data", "output_dir"]
    shutil.copytree(ROOT / "hf_textclf", tmp_path / "hf_textclf", ignore=shutil.ignore_patterns("__pycache__"))
    calls = [f"train('a', 'b', {given})" for given in ("epochs=3, sheet='x'", "epoch=3", "epochs='3'")]
    program = "\n".join(["from hf_textclf import train", *calls])
    flags = ["--no-site-packages", "--ignore-missing-imports", "--follow-imports=silent"]
    said = python("-m", "mypy", *flags, "-c", program, cwd=tmp_path, check=False).stdout
    assert [line.split(":")[1] for line in said.splitlines() if ": error" in line] == ["3", "4"]


def test_logging_is_left_to_the_program():
    script = (
        "import logging, hf_textclf\n"
        "from hf_textclf.tables.examples import load_examples\n"
        "ours = logging.getLogger('hf_textclf')\n"
        "assert (ours.handlers, ours.level, ours.propagate) == ([], 0, True)\n"
        f"load_examples(path := {str(SAMPLES / 'support_en.csv')!r})\n"
        "ours.setLevel(logging.WARNING); load_examples(path); ours.setLevel(0)\n"
        "logging.basicConfig(level=logging.INFO, format='%(name)s says %(message)s'); load_examples(path)"
    )
    plain, configured = python("-c", script).stderr.splitlines()
    assert configured == f"hf_textclf says {plain}"
