"""What training records with a model. Scores and epochs are typed dicts, because users get them as JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any, TypedDict

from .options import TrainingOptions
from .read_options import Layout


class ClassScores(TypedDict):
    label: str
    precision: float
    recall: float
    f1: float
    support: int
    precision_interval: list[float]
    recall_interval: list[float]


class Scores(TypedDict, total=False):
    """From 0 to 1. Intervals are Wilson's, at 95%; that of a cross-validated accuracy is widened."""

    rows: int
    seen_rows: int
    accuracy: float
    accuracy_interval: list[float]
    macro_precision: float
    macro_recall: float
    macro_f1: float
    weighted_precision: float
    weighted_recall: float
    weighted_f1: float
    micro_f1: float
    mae: float
    quadratic_kappa: float
    calibration_error: float
    answered: float
    answered_precision: float | None
    confusion: list[list[int]]
    classes: list[ClassScores]
    against: dict[str, Any]


class Epoch(TypedDict):
    epoch: int
    train_loss: float
    train_accuracy: float
    validation_loss: float
    validation_accuracy: float
    seconds: float


@dataclass(frozen=True)
class VectorSource:
    source: str  # a Hub id, or a description that gives away no path
    license: str | None
    coverage: float  # of the training text


@dataclass(frozen=True)
class Report:
    """It holds no text of the data's and no path. A model trained by other means has the empty one."""

    rows: int = 0  # that carried a label from the user
    model_labelled_rows: int = 0  # that the teacher labelled
    teacher: str | None = None
    layout: Layout = field(default_factory=Layout)
    languages: Sequence[str] = ()
    options: TrainingOptions | None = None
    sources: Sequence[VectorSource] = ()
    history: Sequence[Epoch] = ()
    split: str = "validation"  # which rows the scores are of
    folds: int = 1  # of cross-validation, or 1 for a single set of validation rows
    scores: Scores | None = None
    baselines: Mapping[str, Scores] = field(default_factory=dict)
    dataset: str | None = None  # a Hub id
    examples: Sequence[str] = ()  # for the card and the demo
    search: Sequence[Mapping[str, Any]] | None = None
    card_sha256: str | None = None  # tells whether the card has been edited since

    @property
    def language_names(self) -> list[str]:
        return [name for code, name in (("ja", "Japanese"), ("en", "English")) if code in self.languages]

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> "Report":
        """Raises TypeError, AttributeError or ValueError for a damaged one."""
        options, sources = record.get("options"), record.get("sources") or filter(None, [record.get("table")])
        nested: dict[str, Any] = {
            "layout": Layout(**_fields_of(Layout, record)),
            "options": options and TrainingOptions(**_fields_of(TrainingOptions, options)),
            "sources": [VectorSource(**source) for source in sources],
        }
        return cls(**_fields_of(cls, record) | nested)

    def to_json(self) -> dict[str, Any]:
        record = asdict(self)
        record["table"] = next(iter(record["sources"]), None)  # the main one
        return record.pop("layout") | record if self.rows else {"card_sha256": self.card_sha256}


def _fields_of(record_type: Any, record: Mapping[str, Any]) -> dict[str, Any]:
    """Those that this version knows."""
    return {part.name: record[part.name] for part in fields(record_type) if part.name in record}
