"""What a model is: its network and its labels. config.json holds both."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from ..models.specification import FORMAT_VERSION, NETWORKS, REGRESSION, Network, label_kind_of
from .errors import TextClfError
from .label_kinds import KINDS
from .labels import Labels


@dataclass(frozen=True)
class Description:
    network: Network
    labels: Labels

    @classmethod
    def from_config(cls, config: Mapping[str, Any], name: str) -> "Description":
        """Raises ValueError, with the reason, for a config that contradicts itself."""
        if (version := config.get("format_version", FORMAT_VERSION)) > FORMAT_VERSION:
            raise TextClfError(
                f"{name} has format version {version}, and this hf-textclf reads up to {FORMAT_VERSION}. "
                "Upgrade hf-textclf."
            )
        if config.get("model_type") not in NETWORKS:
            advice = " Upgrade hf-textclf." if "format_version" in config else ""
            raise TextClfError(
                f"{name} is a {config.get('model_type')!r} model, which hf-textclf does not know.{advice}"
            )
        # transformers leaves id2label out of config.json when it holds the default.
        by_id = {int(i): str(label) for i, label in (config.get("id2label") or {0: "LABEL_0", 1: "LABEL_1"}).items()}
        kind = KINDS[label_kind_of(config.get("problem_type"), config.get("label_kind", Labels.kind))]
        if config.get("problem_type") == REGRESSION or (len(by_id) == 1 and kind.activation == "softmax"):
            raise TextClfError(
                f"{name} is a regression model, which gives no probabilities. Use it through transformers."
            )
        cutoffs = config.get("cutoffs") and tuple(map(float, config["cutoffs"]))
        if cutoffs and len(cutoffs) != len(by_id):
            raise ValueError(f"there are {len(cutoffs)} cutoffs for {len(by_id)} labels")
        names, unfamiliar = tuple(by_id[i] for i in range(len(by_id))), config.get("unfamiliar_below")
        labels = kind(names, float(config.get("unsure_below", 0)), cutoffs, unfamiliar and float(unfamiliar))
        return cls(NETWORKS[config["model_type"]].from_settings(config), labels)

    def to_config(self) -> dict[str, Any]:
        network, labels = self.network, self.labels
        return asdict(network) | {
            "model_type": network.model_type,
            "architectures": [network.class_name("ForSequenceClassification")],
            "auto_map": network.auto_classes(),
            "dtype": "float32",
            "id2label": dict(enumerate(labels.names)),
            "label2id": {name: index for index, name in enumerate(labels.names)},
            "label_kind": labels.kind,
            "problem_type": labels.problem_type,
            "cutoffs": labels.cutoffs and list(labels.cutoffs),
            "unsure_below": labels.unsure_below,
            "unfamiliar_below": labels.unfamiliar_below,
        }
