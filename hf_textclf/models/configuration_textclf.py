"""The configs. Their fields and rules are those of the networks in specification.py."""

from dataclasses import MISSING, fields
from typing import Any

from transformers import AutoConfig, PretrainedConfig

from .specification import (
    FORMAT_VERSION,
    MULTI_LABEL,
    NETWORKS,
    REGRESSION,
    SINGLE_LABEL,
    Cnn,
    CnnLstm,
    Lstm,
    Network,
    label_kind_of,
)

_FITTED_TO_LABELS = {"class_weights": None, "cutoffs": None, "unsure_below": 0.0, "unfamiliar_below": None}


class TextClassifierConfig(PretrainedConfig, Network):
    """Adds how labels are decided: `label_kind`, and the thresholds `cutoffs`, `unsure_below` and `unfamiliar_below`.

    Changing the number of labels or the `problem_type` clears all that was fitted to the old ones.
    """

    def __init_subclass__(cls, **kwargs: Any) -> None:
        cls.model_type = next(name for name, network in NETWORKS.items() if issubclass(cls, network))
        # Newer transformers would generate another; this one serves every version alike.
        cls.__init__ = cls.__dict__.get("__init__", TextClassifierConfig.__init__)  # type: ignore[method-assign]
        super().__init_subclass__(**kwargs)

    def __init__(self, **kwargs: Any) -> None:
        if kwargs.get("format_version", 0) > FORMAT_VERSION:
            raise ValueError(f"The model has format version {kwargs['format_version']}. Upgrade hf-textclf.")
        own = {
            part.name: part.default_factory() if part.default_factory is not MISSING else part.default
            for part in fields(NETWORKS[self.model_type])
        }
        own = {name: kwargs.pop(name, default) for name, default in (own | _FITTED_TO_LABELS).items()}
        problem_type, label_kind = kwargs.pop("problem_type", None), kwargs.pop("label_kind", "single")
        # `from_pretrained` passes a new number of labels beside the saved settings.
        new_count = kwargs.pop("num_labels", None) if kwargs.get("id2label") or "auto_map" in kwargs else None
        super().__init__(**kwargs)
        vars(self).update(own, label_kind=label_kind_of(problem_type, label_kind), problem_type=problem_type)
        self.auto_map = self.auto_classes() | kwargs.get("auto_map", {})
        if new_count is not None:
            self.num_labels = new_count
        self._settle_labels()
        self.check()

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in ("id2label", "problem_type", "label_kind") or "label_kind" not in vars(self):
            super().__setattr__(name, value)
            return
        state, names, task = vars(self), self.id2label, (self.num_labels, self.label_kind == "multi")
        state[name] = {int(index): label for index, label in value.items()} if name == "id2label" else value
        if name == "label_kind":
            state["problem_type"] = MULTI_LABEL if value == "multi" else SINGLE_LABEL
        state["label_kind"] = label_kind_of(self.problem_type, self.label_kind)
        if self.id2label != names:
            state["class_weights"] = None  # the head's weights stay under new names, and so do its thresholds
        if task != (self.num_labels, self.label_kind == "multi"):
            state.update(_FITTED_TO_LABELS)
            if name == "id2label" and self.label_kind == "ordered":
                state["label_kind"] = "single"
        self._settle_labels()

    def _settle_labels(self) -> None:
        state = vars(self)
        state["label2id"] = {name: index for index, name in (self.id2label or {}).items()}
        if self.label_kind != "single" and self.problem_type is None:
            state["problem_type"] = MULTI_LABEL if self.label_kind == "multi" else SINGLE_LABEL
        if self.num_labels == 1 and self.label_kind != "multi":  # as in transformers' own models
            state["problem_type"] = REGRESSION


class TextCnnConfig(TextClassifierConfig, Cnn):
    pass


class TextLstmConfig(TextClassifierConfig, Lstm):
    pass


class TextCnnLstmConfig(TextClassifierConfig, CnnLstm):
    pass


for _config_class in TextClassifierConfig.__subclasses__():
    AutoConfig.register(_config_class.model_type, _config_class, exist_ok=True)
    _config_class.register_for_auto_class()
