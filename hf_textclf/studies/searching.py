"""The published search for a CNN's widths, extended to its filters and embedding size."""

import json
import math
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..runtime.classifier import TextClassifier
from ..spec import score_tables
from ..spec.errors import TextClfError
from ..spec.options import ARCHITECTURES, flag, resolve_options
from ..spec.read_options import ReadOptions
from ..storage import output_folder
from ..support.files import StrPath, write_text
from ..support.keywords import take
from ..support.log import logger, results
from ..tables.sources import Source
from ..training.job import Job
from ..training.trainer import OutOfTime, Watchers
from .comparing import trial
from .loading import load_training_examples, load_unseen_test_examples
from .running import fingerprint, train_and_save

Trial = dict[str, Any]
Attempt = Callable[..., Trial]

_TRAIL = ".search.json"
_WIDTHS, _FILTERS, _EMBEDDING_SIZES = (1, 2, 3, 4, 5, 6), (32, 64, 128, 256, 512), (8, 16, 32, 64, 128, 256, 384)
_FIRST = {"kernel_sizes": [1], "num_filters": 128}
_ACCURACY_PER_DOUBLING = 0.002  # what twice the work must buy


def search(
    data: Source,
    output_dir: StrPath,
    *,
    time_budget: str | float = "10m",
    max_megabytes: float | None = None,
    test: Source = None,
    **options: Any,
) -> TextClassifier:
    """Search on validation rows, then train and save the winner; its `report["search"]` is the trail.

    `time_budget` is seconds, or a string such as "90s", "10m" or "2h". The same call again resumes after an
    interruption. `options` are those of `train`.
    """
    started, budget = time.monotonic(), _seconds(time_budget)
    reading = take(ReadOptions, options)
    if searched := [name for name in (*_FIRST, "embedding_size") if options.get(name) is not None]:
        raise TextClfError(f"{flag(searched[0])} is what the search chooses. Leave it out, or use train.")
    base = resolve_options(options)
    if "kernel_sizes" not in ARCHITECTURES[base.architecture].own_fields() or base.one_hot:
        raise TextClfError("The search is over convolutions and embeddings. For other models, use compare.")
    folder = Path(output_dir).expanduser()
    with output_folder.claim(folder):
        rows = load_training_examples(data, reading)
        test_rows = load_unseen_test_examples(data, test, reading, rows)
        base = replace(base, validation_folds=1).for_rows(len(rows))
        job = Job.of(rows, base)
        identity, trail = fingerprint(rows, base, max_megabytes), _saved_trail(folder)
        trials: list[Trial] = trail["trials"] if trail.get("fingerprint") == identity else []
        if trials:
            logger.info(f"Resuming after {len(trials)} trial(s).")
        deadline = started + budget - sum(done["seconds"] for done in trials)

        def attempt(step: str, settings: dict[str, Any]) -> Trial:
            if done := next((done for done in trials if done["settings"] == settings), None):
                return done
            # The winner is trained again with a refit, so its time is kept back. The first trial always runs.
            stop = deadline - 1.5 * max(done["seconds"] for done in trials) if _fitting(trials, max_megabytes) else None
            if stop is not None and time.monotonic() + trials[-1]["seconds"] > stop:
                raise OutOfTime
            _, cost = trial(replace(job, options=replace(base, refit=False, **settings), watchers=Watchers(stop)))
            best = max(cost.pop("history"), key=lambda epoch: epoch["validation_accuracy"])
            trials.append(
                {
                    "step": step,
                    "settings": settings,
                    "accuracy": best["validation_accuracy"],
                    "epoch": best["epoch"],
                    **cost,
                }
            )
            write_text(folder / _TRAIL, json.dumps({"fingerprint": identity, "trials": trials}))
            logger.info(_described(trials[-1]))
            return trials[-1]

        try:
            _procedure(attempt, 128 if base.embeddings == "none" else 256, max_megabytes or math.inf)
        except OutOfTime:
            logger.info("The time budget is spent.")
        if not (candidates := _fitting(trials, max_megabytes)):
            (folder / _TRAIL).unlink()
            raise TextClfError(
                f"No model fits in {max_megabytes:g} MB; the smallest took {trials[-1]['megabytes']:.1f}. "
                "Lower --vocab-size, or pass --no-ngrams."
            )
        winner = max(candidates, key=_merit)
        logger.info(f"The winner: {_described(winner)}")
        chosen = replace(base, **winner["settings"])
        classifier = train_and_save(replace(job, options=chosen), test_rows, folder, data, search=trials).classifier
        (folder / _TRAIL).unlink()
    logger.info(f"Saved to {folder}.\n")
    results.info(score_tables.closing_summary(classifier.checkpoint.report))
    return classifier


def _procedure(attempt: Attempt, embedding_size: int, max_megabytes: float) -> None:
    """Each trial already stops when accuracy falls and keeps its best epoch, which is the procedure's step 2."""
    best = attempt("start", _FIRST | {"embedding_size": embedding_size})
    for size in reversed([size for size in _EMBEDDING_SIZES if size < embedding_size]):
        if best["megabytes"] > max_megabytes:
            best = attempt("shrink", best["settings"] | {"embedding_size": size})
    if best["megabytes"] > max_megabytes:
        return

    def improves(step: str, **change: Any) -> bool:
        nonlocal best
        tried.append(attempt(step, best["settings"] | change))
        if better := tried[-1]["megabytes"] <= max_megabytes and _merit(tried[-1]) > _merit(best):
            best = tried[-1]
        return better

    tried = [best]
    for width in _WIDTHS[1:]:
        if not improves("widen", kernel_sizes=[width]) and width > 2:  # three widths at least, to choose branches from
            break
    for single in sorted(tried, key=lambda found: -found["accuracy"]):
        [width], widths = single["settings"]["kernel_sizes"], best["settings"]["kernel_sizes"]
        if width not in widths and (
            len(widths) == 3 or not improves("add a branch", kernel_sizes=sorted([*widths, width]))
        ):
            break
    for name, values in (("num_filters", _FILTERS), ("embedding_size", _EMBEDDING_SIZES)):
        at = values.index(best["settings"][name])
        for direction in (values[at + 1 :], values[:at][::-1]):
            for value in direction:
                if not improves(name.replace("num_", "").replace("_", " "), **{name: value}):
                    break
            if best["settings"][name] != values[at]:
                break


def _merit(found: Trial) -> float:
    """Accuracy, less a charge for the multiplications a token costs, which set training time but do not vary by run."""
    settings = found["settings"]
    work = sum(settings["kernel_sizes"]) * settings["num_filters"] * settings["embedding_size"]
    return float(found["accuracy"] - _ACCURACY_PER_DOUBLING * math.log2(work))


def _fitting(trials: list[Trial], max_megabytes: float | None) -> list[Trial]:
    return [found for found in trials if found["megabytes"] <= (max_megabytes or math.inf)]


def _described(found: Trial) -> str:
    widths, filters, size = found["settings"].values()
    return (
        f"{found['step']:<14} widths {'+'.join(map(str, widths)):<6} filters {filters:<4} embedding {size:<4} "
        f"accuracy {found['accuracy']:.3f} at epoch {found['epoch']}, "
        f"{found['seconds']:.0f} s, {found['megabytes']:.1f} MB"
    )


def _saved_trail(folder: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return dict(json.loads((folder / _TRAIL).read_bytes()))
    return {}


def _seconds(budget: str | float) -> float:
    found = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([smh]?)", str(budget).strip().lower())
    if not found:
        raise TextClfError(f"--time-budget is {budget!r}; expected something like 90s, 10m or 2h.")
    return float(found[1]) * {"": 1, "s": 1, "m": 60, "h": 3600}[found[2]]
