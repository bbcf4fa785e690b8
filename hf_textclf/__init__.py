"""Small, fast CNN and LSTM text classifiers that are real Hugging Face models."""

import importlib
from typing import TYPE_CHECKING, Any

from .models.specification import NETWORKS
from .spec.errors import TextClfError

if TYPE_CHECKING:
    from .demo.launching import launch_demo
    from .evaluation.evaluating import evaluate
    from .hub.pushing import push
    from .models.configuration_textclf import *  # noqa: F403
    from .models.modeling_textclf import *  # noqa: F403
    from .runtime.classifier import TextClassifier
    from .runtime.exporting import export_onnx
    from .serving.server import serve
    from .spec.options import TrainingOptions
    from .studies.auditing import audit
    from .studies.comparing import compare
    from .studies.estimator import TextEstimator
    from .studies.filling import fill
    from .studies.labelling import predict_file
    from .studies.running import train
    from .studies.searching import search
    from .vocabulary.vector_sources import similar_words
    from .vocabulary.vector_training import train_vectors

__version__ = "0.1.0"

# Loaded on first use: torch and transformers take seconds to import, and prediction needs neither.
_MODULES = {
    "TextClassifier": "runtime.classifier",
    "TextEstimator": "studies.estimator",
    "TrainingOptions": "spec.options",
    "audit": "studies.auditing",
    "compare": "studies.comparing",
    "evaluate": "evaluation.evaluating",
    "export_onnx": "runtime.exporting",
    "fill": "studies.filling",
    "launch_demo": "demo.launching",
    "predict_file": "studies.labelling",
    "push": "hub.pushing",
    "search": "studies.searching",
    "serve": "serving.server",
    "similar_words": "vocabulary.vector_sources",
    "train": "studies.running",
    "train_vectors": "vocabulary.vector_training",
    **{
        network.class_name(part): "models.modeling_textclf"  # which registers them with the Auto classes
        for network in NETWORKS.values()
        for part in ("Config", "Model", "ForSequenceClassification")
    },
}
__all__ = ["TextClfError", *_MODULES]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
