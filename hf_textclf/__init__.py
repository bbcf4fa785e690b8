"""Small, fast CNN and LSTM text classifiers that are real Hugging Face models."""

import importlib
from typing import TYPE_CHECKING, Any

from .errors import TextClfError

if TYPE_CHECKING:
    from .demo.launching import launch_demo
    from .evaluation.evaluating import evaluate
    from .exporting import export_onnx
    from .hub.pushing import push
    from .labelling import predict_file
    from .models.configuration_textclf import TextCnnConfig, TextCnnLstmConfig, TextLstmConfig
    from .models.modeling_textclf import (
        TextCnnForSequenceClassification,
        TextCnnLstmForSequenceClassification,
        TextLstmForSequenceClassification,
    )
    from .runtime.classifier import TextClassifier
    from .training.auditing import audit
    from .training.comparing import compare
    from .training.running import train
    from .training.searching import search
    from .vocabulary.vector_training import train_vectors
    from .vocabulary.vectors import similar_words

__version__ = "0.1.0"

# Loaded on first use: torch and transformers take seconds to import, and prediction needs neither.
_MODULES = {
    "TextClassifier": "runtime.classifier",
    "audit": "training.auditing",
    "compare": "training.comparing",
    "evaluate": "evaluation.evaluating",
    "export_onnx": "exporting",
    "launch_demo": "demo.launching",
    "predict_file": "labelling",
    "push": "hub.pushing",
    "search": "training.searching",
    "similar_words": "vocabulary.vectors",
    "train": "training.running",
    "train_vectors": "vocabulary.vector_training",
    **{
        f"Text{network}{part}": "models.modeling_textclf"  # which registers them with the Auto classes
        for network in ("Cnn", "Lstm", "CnnLstm")
        for part in ("Config", "ForSequenceClassification")
    },
}
__all__ = ["TextClfError", *_MODULES]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
