"""A saved model loads with no hf-textclf, on today's transformers and on the older ones that `make test` fetches."""

import json
import re
import shutil

import numpy as np
import pytest
from support import ROOT, python, sample, without

from hf_textclf import TextClassifier, train
from hf_textclf.hub.card import LOWEST_TRANSFORMERS
from hf_textclf.storage.saving import CODE_FILES

OLD = ROOT / ".venv" / "transformers"
VERSIONS = re.findall(r"\d+\.\d+\.\d+", re.search("OLD_TRANSFORMERS :=.*", (ROOT / "Makefile").read_text())[0])
TEXTS = ["請求書が届きません", "cancel my plan"]
SCRIPT = f"""
import json, tempfile, torch, transformers as t
found = []
for folder in sys.argv[1:]:
    answers = t.pipeline("text-classification", folder, trust_remote_code=True)({TEXTS}, batch_size=2)
    base = t.AutoModel.from_pretrained(folder, trust_remote_code=True)
    new = t.AutoModelForSequenceClassification.from_pretrained(
        folder, trust_remote_code=True, num_labels=9, ignore_mismatched_sizes=True
    )
    assert all(torch.equal(new.state_dict()[name], tensor) for name, tensor in base.state_dict().items())
    assert (new.config.cutoffs, bool(new.ngrams.weight.any())) == (None, False)
    assert new(torch.tensor([[2, 3]])).logits.isfinite().all()
    new.save_pretrained(again := tempfile.mkdtemp(dir="."))
    assert json.load(open(again + "/config.json"))["max_length"] == base.config.max_length
    found.append([answer["score"] for answer in answers])
print(json.dumps([t.__version__, found]))
"""


@pytest.fixture(scope="module")
def models(router, tagger, tmp_path_factory):
    folder = tmp_path_factory.mktemp("remote")
    options = {
        "tokens": "mecab",
        "architecture": "cnn-lstm",
        "with_characters": True,
        "embeddings": "none",
        "epochs": 1,
    }
    released = shutil.copytree(ROOT / "tests" / "saved_models" / "format-1" / "cnn", folder / "released")
    TextClassifier.from_pretrained(released).save_pretrained(released)  # as a push would send it
    return [router, tagger, train(sample("ja"), folder / "mecab", **options), TextClassifier.from_pretrained(released)]


@pytest.mark.parametrize("version", ["installed", *VERSIONS])
def test_loads_without_the_package(models, version, tmp_path):
    if version != "installed" and not (OLD / version).is_dir():
        pytest.skip("`make test` fetches it")
    env = {"HF_HOME": str(tmp_path), "PYTHONPATH": str(OLD / version)}
    hidden = without("hf_textclf", *["kernels"][: version != "installed"])  # only the installed one can use it
    done = python("-c", hidden + SCRIPT, *(model.folder for model in models), env=env, cwd=tmp_path)
    used, scores = json.loads(done.stdout)
    assert version in ("installed", used)
    np.testing.assert_allclose(scores, [model.predict_proba(TEXTS).max(axis=1) for model in models], atol=0.002)


def test_the_card_names_the_lowest_version_tried(router):
    assert VERSIONS[0] == LOWEST_TRANSFORMERS
    assert LOWEST_TRANSFORMERS in (router.folder / "README.md").read_text("utf-8")


def test_no_file_is_imported_only_through_another():
    imports = {
        name[:-3]: set(re.findall(r"^from \.(\w+)", path.read_text("utf-8"), re.M)) for name, path in CODE_FILES.items()
    }
    for entry in ("configuration_textclf", "modeling_textclf", "tokenization_mecab"):
        assert all(imports[sibling] <= imports[entry] for sibling in imports[entry])
