"""torch, the runtime, `pipeline` and ONNX give the same answers, for any config."""

import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support import CORPORA, ODD_TEXTS, needs_corpora, odd_text, pipeline_probabilities, random_checkpoint
from transformers import AutoTokenizer

import hf_textclf
from hf_textclf import TextClassifier
from hf_textclf.hub.card import card_files
from hf_textclf.runtime.torch_network import torch_model
from hf_textclf.spec.labels import UNSURE
from hf_textclf.storage.output_folder import install


@st.composite
def configs(draw):
    model_type = draw(st.sampled_from(["text-cnn", "text-lstm", "text-cnn-lstm"]))
    poolings = ["max", "mean", "sum", "attention", "max" if model_type == "text-cnn" else "last"]
    choices = {"pooling": poolings, "embedding_size": [8, 0], "characters": [False, True], "ngram_buckets": [0, 37]}
    choices |= {
        "dense_size": [0, 7],
        "dense_activation": ["relu", "tanh"],
        "label_kind": ["single", "multi"],
        "num_labels": [2, 11],
    }
    if "cnn" in model_type:
        choices |= {"kernel_sizes": [[1, 2, 3], [3, 4, 5], [2], [6, 1]], "conv_layers": [1, 1, 2]}
    if "lstm" in model_type:
        choices["bidirectional"] = [True, False]
    return {"model_type": model_type} | {name: draw(st.sampled_from(values)) for name, values in choices.items()}


def torch_probabilities(model, batch):
    with torch.no_grad():
        logits = model(**batch).logits
    return (logits.sigmoid() if model.config.label_kind == "multi" else logits.softmax(1)).numpy()


@pytest.fixture(scope="module")
def tokenizer(router):
    return AutoTokenizer.from_pretrained(router.folder)


@settings(max_examples=120)
@given(configs(), st.lists(odd_text, max_size=6))
def test_runtime_matches_torch_and_padding_changes_nothing(router, tokenizer, config, texts):
    checkpoint, texts = (
        random_checkpoint(router.checkpoint.tokenizer_json, **config),
        texts + ODD_TEXTS[:-1] + ["請求書" * 30],
    )
    model, classifier = torch_model(checkpoint), TextClassifier(checkpoint)
    alone = np.concatenate([torch_probabilities(model, tokenizer(text, return_tensors="pt")) for text in texts])
    np.testing.assert_allclose(classifier.predict_proba(texts), alone, atol=0.002)
    for side in ("left", "right"):
        batch = tokenizer(texts, padding=True, padding_side=side, return_tensors="pt")
        np.testing.assert_allclose(torch_probabilities(model, batch), alone, atol=2e-5)


@settings(max_examples=14)
@given(configs())
@example({"model_type": "text-cnn", "kernel_sizes": [], "pooling": "mean"})
@example({"model_type": "text-cnn", "kernel_sizes": [3, 4, 5], "unsure_below": 0.6})
@example({"model_type": "text-cnn", "token_evidence": True, "unfamiliar_below": 0.0})
@example({"model_type": "text-lstm", "characters": True, "label_kind": "multi", "cutoffs": [0.2, 0.5, 0.9]})
@example({"model_type": "text-cnn", "label_kind": "multi", "token_evidence": True})
def test_saving_exporting_and_the_pipeline_change_nothing(router, tokenizer, config):
    original = TextClassifier(random_checkpoint(router.checkpoint.tokenizer_json, **config))
    answers = original.answer(ODD_TEXTS)
    probabilities, labels = answers.probabilities, original.checkpoint.labels
    with tempfile.TemporaryDirectory() as folder:
        install(original.checkpoint, card_files(original.checkpoint), Path(folder))
        np.testing.assert_array_equal(TextClassifier.from_pretrained(folder).predict_proba(ODD_TEXTS), probabilities)
        np.testing.assert_allclose(
            pipeline_probabilities(folder, ODD_TEXTS, original.labels, batch_size=3), probabilities, atol=0.002
        )
        session = onnxruntime.InferenceSession(hf_textclf.export_onnx(folder, Path(folder, "onnx")))
    exported, decisions = session.run(None, dict(tokenizer(ODD_TEXTS, padding=True, return_tensors="np")))
    np.testing.assert_allclose(exported, probabilities, atol=0.002)
    tags = (
        np.where((answers.best < UNSURE)[:, None], UNSURE, labels.predictions(probabilities))
        if labels.several
        else None
    )
    np.testing.assert_array_equal(decisions, tags if labels.several else answers.best.clip(min=UNSURE))


@needs_corpora
@pytest.mark.parametrize(("corpus", "architecture"), [("knbc", "cnn"), ("trec", "lstm")])
def test_trained_models_agree_on_real_test_files(corpus, architecture, tmp_path):
    options = {"architecture": architecture, "embeddings": "none", "epochs": 2, "refit": False}
    classifier = hf_textclf.train(CORPORA / corpus, tmp_path, **options)
    texts = pd.read_csv(CORPORA / corpus / "test.csv").text.tolist()
    found = pipeline_probabilities(tmp_path, texts, classifier.labels, batch_size=64)
    np.testing.assert_allclose(classifier.predict_proba(texts), found, atol=0.002)
    assert classifier.report["scores"]["accuracy"] > 0.7
