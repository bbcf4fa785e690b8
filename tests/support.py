"""Data and helpers shared by the tests."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "hf_textclf" / "demo" / "samples"
CORPORA = ROOT.parent / "shared" / "corpora"
needs_corpora = pytest.mark.skipif(not CORPORA.is_dir(), reason="the corpora are not beside this checkout")

QUICK = {"embeddings": "none", "epochs": 2, "embedding_size": 32, "validation_folds": 1}
QUICK_FLAGS = ["--embeddings", "none", "--epochs", "2", "--embedding-size", "32", "--validation-folds", "1"]
MARKUP = "<img src=x onerror=window.hacked=1>"
ODD_TEXTS = [
    "",
    "　",
    "可",
    "解約",
    "𠮷野で🫠",
    "[PAD]",
    "[UNK] a",
    "ﾊﾟｽﾜｰﾄﾞ を　忘れた",
    "Café №1 ｶﾞ\u200bİ",
    "詳細です。" * 300,
]
_ODD_CHARACTERS = (
    "ab eth.,'!?09▁\n\t\0　ＡＢ１ﾊﾞｸﾟバグハクの請求届。、é\u0301\u3099\u200b\ufe0f\xa0①㈱…ǅİΣﷺ가\u1161😀𠮷\ue000"
)
odd_text = st.text(st.sampled_from(_ODD_CHARACTERS) | st.characters(codec="utf-8"), max_size=30)


def sample(language):
    return pd.read_csv(SAMPLES / f"support_{language}.csv")


def python(*arguments, env=None, check=True, **options):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | (env or {}),
        timeout=240,
        **options,
    )
    assert not check or done.returncode == 0, done.stderr
    return done


def without(*modules):
    """Python source that makes these packages look uninstalled."""
    return f"import sys; sys.modules.update(dict.fromkeys({modules!r}))\n"


def pipeline_probabilities(folder, texts, labels, **options):
    from transformers import pipeline

    answers = pipeline("text-classification", str(folder), trust_remote_code=True)(texts, top_k=None, **options)
    return np.array(
        [[{entry["label"]: entry["score"] for entry in answer}[label] for label in labels] for answer in answers]
    )


def random_checkpoint(tokenizer_json, model_type="text-cnn", seed=0, legible=False, **settings):
    """Untrained, but with weights large enough for every part to move the probabilities."""
    import torch

    from hf_textclf.runtime.torch_network import new_model
    from hf_textclf.spec.description import Description
    from hf_textclf.storage.checkpoint import Checkpoint
    from hf_textclf.storage.saving import tokenizer_config
    from hf_textclf.vocabulary.tokenizer_building import pieces_of
    from hf_textclf.vocabulary.vocabulary import spell

    pieces = pieces_of(tokenizer_json)
    characters, spellings = spell(pieces, 16)
    sizes = {
        "vocab_size": len(pieces),
        "embedding_size": 8,
        "char_embedding_size": 4,
        "max_length": 24,
        "id2label": {index: f"LABEL_{index}" for index in range(settings.pop("num_labels", 3))},
    }
    sizes["char_vocab_size"] = len(characters) * settings.pop("characters", False)
    description = Description.from_config(
        sizes | {"num_filters": 5, "lstm_size": 6, "model_type": model_type} | settings, ""
    )
    network = description.network
    torch.manual_seed(seed)
    tensors = new_model(description).state_dict()
    tensors = {name: torch.randn(tensor.shape).numpy() / 2 for name, tensor in tensors.items()}
    if network.char_vocab_size:
        tensors["token_chars"] = spellings
    if network.token_evidence and legible:
        tensors["evidence.legibility"] **= 2
    if network.ngram_buckets:
        tensors["ngrams.squared_norm"] **= 2
    return Checkpoint(
        description, tensors, tokenizer_json, tokenizer_config(24, pad="[PAD]", unknown="[UNK]", mecab=False)
    )


def write_encoder(folder):
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    words = sorted({word for text in sample("en").text for word in text.lower().split() if word.isalpha()})
    letters = list("abcdefghijklmnopqrstuvwxyz0123456789.,!?'")
    pieces = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *letters,
        *(f"##{c}" for c in letters),
        *words,
        "zebra",
        "зебра",
    ]
    vocabulary = {piece: index for index, piece in enumerate(dict.fromkeys(pieces))}
    BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    BertModel(BertConfig(vocab_size=len(vocabulary), **sizes)).save_pretrained(folder)
    (folder / "README.md").write_text("---\nlicense: apache-2.0\n---\n")
    return folder
