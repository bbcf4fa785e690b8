"""Saved models keep opening, and damaged ones are refused."""

import json
import shutil

import numpy as np
import pytest
import safetensors.numpy
from support import QUICK, ROOT, pipeline_probabilities, python, sample, without

import hf_textclf
from hf_textclf import TextClassifier, TextClfError

SAVED = sorted(path for path in (ROOT / "tests" / "saved_models").glob("*/*") if path.is_dir())


def test_each_architecture_has_a_saved_model():
    assert {json.loads((path / "config.json").read_text())["model_type"] for path in SAVED} == {
        "text-cnn",
        "text-lstm",
        "text-cnn-lstm",
    }


@pytest.mark.parametrize("folder", SAVED, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_released_models_predict_as_they_did(folder):
    """Never regenerate these: a change of format adds a folder beside them."""
    expected, model = json.loads((folder / "expected.json").read_text("utf-8")), TextClassifier.from_pretrained(folder)
    assert hf_textclf.TextCnnConfig  # registers today's classes, which are the ones under test
    assert bool(model.report) == (folder / "training_report.json").exists()
    assert model.predict(expected["texts"]) == expected["labels"]
    np.testing.assert_allclose(model.predict_proba(expected["texts"]), expected["probabilities"], atol=2e-4)
    np.testing.assert_allclose(
        pipeline_probabilities(folder, expected["texts"], model.labels), expected["probabilities"], atol=0.002
    )


@pytest.fixture
def folder(router, tmp_path):
    return shutil.copytree(router.folder, tmp_path / "model")


def edit_json(path, change):
    content = json.loads(path.read_text("utf-8"))
    change(content)
    path.write_text(json.dumps(content))


@pytest.mark.parametrize("content", [b"", b'{"rows": 3', b"\xff\xfe\x00", b"[]", b'{"text_columns": 5}'])
def test_a_damaged_report_does_not_stop_prediction(folder, router, command, tmp_path, content):
    (folder / "training_report.json").write_bytes(content)
    (tmp_path / "in.csv").write_text("text\n解約したい\n", "utf-8")
    code, out, _ = command("predict", folder, "--input", tmp_path / "in.csv")
    assert (code, out.split()[0]) == (0, *router.predict("解約したい"))


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"])
@pytest.mark.parametrize("share", [0, 0.5, 0.99])
def test_a_truncated_file_is_named(folder, command, name, share):
    content = (folder / name).read_bytes()
    (folder / name).write_bytes(content[: int(len(content) * share)])
    code, out, error = command("predict", folder, "text")
    assert (code, out, error.count("\n")) == (2, "", 1)
    assert name in error
    assert name in command("push", folder, "me/model")[2]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99, "model_type": "text-future"}, "Upgrade hf-textclf"),
        ({"vocab_size": 10}, "disagree"),
        ({"ngram_buckets": 1 << 30}, "disagree"),
        ({"kernel_sizes": [1, 2, 9]}, "disagree"),
        ({"id2label": {"0": "a", "1": "b"}}, "disagree"),
        ({"max_length": -1}, "max_length"),
        ({"num_filters": "128"}, "num_filters"),
        ({"cutoffs": [0.5]}, "cutoffs"),
    ],
)
def test_a_config_that_disagrees_is_refused(folder, change, message):
    edit_json(folder / "config.json", lambda config: config.update(change))
    with pytest.raises(TextClfError, match=message):
        TextClassifier.from_pretrained(folder)


def test_a_tokenizer_with_more_tokens_than_the_table_is_refused(folder):
    edit_json(folder / "tokenizer.json", lambda tokenizer: tokenizer["model"]["vocab"].append(["extra", -1.0]))
    with pytest.raises(TextClfError, match=r"tokenizer\.json.*tokens"):
        TextClassifier.from_pretrained(folder)


def test_weights_that_are_not_finite_are_refused(folder):
    tensors = safetensors.numpy.load_file(folder / "model.safetensors")
    tensors["classifier.bias"] = np.full_like(tensors["classifier.bias"], np.nan)
    safetensors.numpy.save_file(tensors, folder / "model.safetensors")
    with pytest.raises(TextClfError, match="not finite"):
        TextClassifier.from_pretrained(folder)


def test_other_folders_are_told_apart(encoder, tmp_path):
    for path, message in (
        (encoder, "a 'bert' model"),
        (tmp_path, r"lacks config\.json"),
        (tmp_path / "none", "neither"),
    ):
        with pytest.raises(TextClfError, match=message):
            TextClassifier.from_pretrained(path)


def test_a_missing_dictionary_names_the_install_command(tmp_path):
    hf_textclf.train(sample("ja"), tmp_path, tokens="mecab", **QUICK)
    script = without("unidic_lite") + "from hf_textclf.cli.main import main; sys.exit(main(sys.argv[1:]))"
    done = python("-c", script, "predict", tmp_path, "text", check=False)
    assert done.returncode == 2
    assert "pip install fugashi unidic-lite" in done.stderr
