"""Every training option, once: `train` takes them as keywords and the command line is built from them."""

import difflib
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from ..models.specification import ACTIVATIONS, NETWORKS, POOLINGS
from .errors import TextClfError
from .limits import MIN_ROWS
from .presets import PRESETS
from .read_options import as_list, option

OPTIMIZERS = ("adamw", "adam", "nadam", "sgd", "adadelta", "rmsprop")
TOKEN_KINDS = ("subwords", "words", "clean-words", "mecab", "characters")
_SOURCES = ("embeddings", "char_embeddings", "teacher")  # each may be a path
_LEARNING_RATES = {"sgd": 0.1, "adadelta": 1.0, "rmsprop": 0.001}
ARCHITECTURES = {name.removeprefix("text-"): network for name, network in NETWORKS.items()}
_SHARE = (0.0, 0.999)


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    """The options of the recipe. A default of None is settled from the data."""

    # fmt: off
    architecture: str = option("cnn", "model", "the network", choices=tuple(ARCHITECTURES))
    preset: str | None = option(None, "model", "a published system; other options override it", choices=tuple(PRESETS))
    embeddings: str | Sequence[str] = option("auto", "model", "a Hub id, folder or vector file, repeatable; or none")
    seed: int = option(0, "model", "the same seed gives the same model", within=(0, 2**32 - 1))
    target_precision: float | None = option(None, "model", 'say "unsure" to reach this', within=(0.01, 0.9999))
    teacher: str | None = option(None, "model", "a Hub encoder to fine-tune, or a ready classifier, to learn from")
    use_blank_rows: bool = option(True, "model", "learn from the rows that have a text but no label")

    tokens: str = option("subwords", "input", "how text is cut", choices=TOKEN_KINDS)
    with_characters: bool = option(False, "input", "add a second stream that reads the tokens' characters")
    char_embeddings: str | None = option(None, "input", "vectors for that stream (default: as --embeddings)")
    one_hot: bool = option(False, "input", "one-hot tokens instead of embeddings")
    embedding_size: int | None = option(None, "input", "default: 256 if pretrained, else 128", within=(1, 4096))
    freeze_embeddings: bool | None = option(None, "input", "default: frozen if pretrained")
    vocab_size: int | None = option(None, "input", "most tokens to keep", within=(2, 1_000_000))
    min_rows: int = option(MIN_ROWS, "input", "rows that a word must occur in to be saved", within=(1, math.inf))
    max_length: int | None = option(None, "input", "tokens read of a text (default: all)", within=(1, 65_536))

    kernel_sizes: tuple[int, ...] | None = option(None, "network", "widths, or none (default: 1,2 or 1,2,3, by data)")
    num_filters: int = option(128, "network", "filters of each width", within=(1, 4096))
    conv_layers: int = option(1, "network", "stacked convolutions", within=(1, 8))
    lstm_size: int = option(128, "network", "units in each direction", within=(1, 4096))
    bidirectional: bool = option(True, "network", "read the text both ways")
    pooling: str = option("max", "network", "over time", choices=POOLINGS)
    dense_size: int = option(0, "network", "units of a hidden dense layer", within=(0, 8192))
    dense_activation: str = option("relu", "network", "of that layer", choices=ACTIVATIONS)
    ngrams: bool = option(True, "network", "add the linear n-gram path")

    optimizer: str = option("adamw", "fitting", "the optimiser", choices=OPTIMIZERS)
    learning_rate: float | None = option(None, "fitting", "the peak (default: by optimiser)", within=(1e-9, 100))
    schedule: str = option("linear", "fitting", "linear: warm up, then decay", choices=("linear", "constant"))
    batch_size: int | None = option(None, "fitting", "default: by data size", within=(1, 65_536))
    epochs: int | None = option(None, "fitting", "at most (default: by data size)", within=(1, 10_000))
    max_steps: int | None = option(None, "fitting", "a number of steps instead of epochs", within=(1, math.inf))
    patience: int | None = option(None, "fitting", "epochs without progress before stopping", within=(1, math.inf))
    monitor: str = option("loss", "fitting", "what chooses the best epoch", choices=("loss", "accuracy"))
    dropout: float = option(0.3, "fitting", "before the last layer", within=_SHARE)
    token_dropout: float = option(0.15, "fitting", "share of tokens hidden in training", within=_SHARE)
    balance: bool = option(True, "fitting", "give rare classes more weight")
    ordinal_loss: bool = option(True, "fitting", "for ratings, a far miss costs more than a near one")
    validation_share: float | None = option(None, "fitting", "held out (default: by data size)", within=(0.001, 0.5))
    validation_folds: int | None = option(None, "fitting", "1: none (default: 5 below 2,000 rows)", within=(1, 20))
    refit: bool | None = option(None, "fitting", "train again with the validation rows (default: up to 50,000 rows)")
    cpu: bool = option(False, "fitting", "do not use a GPU")
    # fmt: on

    def __post_init__(self) -> None:
        for setting in fields(self):
            value, choices, within = (
                getattr(self, setting.name),
                setting.metadata["choices"],
                setting.metadata["within"],
            )
            if value is None and setting.default is None:
                continue
            if choices and value not in choices:
                raise TextClfError(f"{flag(setting.name)} is {value!r}; expected one of {', '.join(choices)}.")
            if within and not (isinstance(value, int | float) and within[0] <= value <= within[1]):
                raise TextClfError(f"{flag(setting.name)} is {value!r}; expected {within[0]} to {within[1]}.")
        if self.kernel_sizes is not None:
            object.__setattr__(self, "kernel_sizes", tuple(self.kernel_sizes))
        object.__setattr__(self, "embeddings", _sources(self.embeddings))
        pretrained = self.embeddings != "none"
        for conflict, reason in (
            (self.one_hot and pretrained, "One-hot input has no embeddings to take from --embeddings."),
            (self.one_hot and self.embedding_size, "One-hot input has no embeddings to size."),
            (
                self.freeze_embeddings and not pretrained,
                "Frozen embeddings need pretrained vectors: random ones mean nothing.",
            ),
            (
                self.with_characters and self.tokens == "characters",
                "The tokens are characters already: drop --with-characters.",
            ),
            (self.char_embeddings and not self.with_characters, "--char-embeddings needs --with-characters."),
            (
                self.pooling == "last" and self.architecture == "cnn",
                "--pooling last needs an LSTM: a CNN has no state.",
            ),
            (
                (self.validation_folds or 1) > 1 and self.teacher,
                "--teacher is too slow to train for each of several --validation-folds.",
            ),
            (
                not all(1 <= width <= 100 for width in self.kernel_sizes or ()),
                "--kernel-sizes must lie between 1 and 100.",
            ),
        ):
            if conflict:
                raise TextClfError(reason)

    def changed(self) -> dict[str, Any]:
        """Those that are not at their default."""
        return {
            part.name: getattr(self, part.name) for part in fields(self) if getattr(self, part.name) != part.default
        }

    def without_paths(self) -> "TrainingOptions":
        """As they may be published."""
        local: dict[str, Any] = {
            name: _sources([public_name(one) for one in as_list(value)])
            for name in _SOURCES
            if (value := getattr(self, name))
        }
        return replace(self, **local)

    def for_rows(self, rows: int) -> "TrainingOptions":
        """With the defaults that depend on the amount of data filled in."""
        batch = self.batch_size or (16 if rows < 1000 else 32 if rows < 20_000 else 64 if rows < 100_000 else 256)
        usual = 8 if rows < 20_000 else 6 if rows < 100_000 else 4 if rows < 500_000 else 2
        epochs = self.epochs or min(30, max(usual, math.ceil(400 * batch / rows)))
        rate = _LEARNING_RATES.get(self.optimizer, 0.002 if batch < 256 else 0.004)
        wants_one_split = self.validation_share or self.teacher or self.refit is False
        folds = self.validation_folds or (5 if rows < 2000 and not wants_one_split else 1)
        # A threshold from one split belongs to the model that it was fitted with.
        refit = folds > 1 or (rows <= 50_000 and self.target_precision is None)
        return replace(
            self,
            batch_size=batch,
            epochs=epochs,
            patience=self.patience or (epochs if folds > 1 else max(3, epochs // 3)),
            validation_folds=folds,
            learning_rate=self.learning_rate or rate,
            validation_share=self.validation_share or (0.2 if rows < 1000 else min(0.1, max(0.001, 10_000 / rows))),
            refit=refit if self.refit is None else self.refit,
        )


def public_name(source: str) -> str:
    return "a local file or folder" if source not in ("auto", "none") and os.path.exists(source) else source


def _sources(given: Any) -> str | tuple[str, ...]:
    """One name, or several. "none" undoes the names before it."""
    names: tuple[str, ...] = ()
    for name in as_list(given):
        names = () if name == "none" else (*names, os.path.expanduser(name))
    return names if len(names) > 1 else next(iter(names), "none")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def resolve_options(given: Mapping[str, Any]) -> TrainingOptions:
    """The defaults, then the preset, then what was given."""
    names = [setting.name for setting in fields(TrainingOptions)]
    given = {name: os.fspath(v) if isinstance(v, os.PathLike) else v for name, v in given.items() if v is not None}
    given |= {name: _sources(given[name]) for name in _SOURCES if name in given}
    if unknown := [name for name in given if name not in names]:
        close = difflib.get_close_matches(unknown[0], names, 1)
        raise TextClfError(f"There is no option {unknown[0]!r}." + (f" Did you mean {close[0]!r}?" if close else ""))
    options = dict(PRESETS.get(given.get("preset", ""), {}))
    # An option also overrides the parts of a preset that only made sense without it.
    if given.get("embeddings", "none") != "none" or "embedding_size" in given:
        options.pop("one_hot", None)
    if given.get("one_hot"):
        options |= {"embeddings": "none", "embedding_size": None}
    if given.get("architecture") == "cnn" and options.get("pooling") == "last":
        del options["pooling"]
    if given.get("optimizer", options.get("optimizer")) != options.get("optimizer"):
        options.pop("learning_rate", None)
    if "epochs" in given:
        options.pop("max_steps", None)
    options |= given
    resolved = TrainingOptions(**options)
    for name in given:
        owners = [key for key, network in ARCHITECTURES.items() if name in network.own_fields()]
        if owners and resolved.architecture not in owners and getattr(resolved, name) != getattr(TrainingOptions, name):
            raise TextClfError(f"{flag(name)} needs --architecture {' or '.join(owners)}.")
    return resolved
