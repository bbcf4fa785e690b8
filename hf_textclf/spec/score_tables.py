"""Scores as rows of text, for the terminal, the model card, the report and the demo alike."""

from collections.abc import Mapping, Sequence
from typing import Any

from .language import translated
from .plain_text import aligned
from .report import Report

Rows = list[list[str]]  # the header first


METRIC_NAMES = {
    "accuracy": "accuracy",
    "macro_f1": "macro F1",
    "weighted_f1": "weighted F1",
    "micro_f1": "micro F1",
    "mae": "MAE",
    "quadratic_kappa": "quadratic kappa",
}
EPOCH_HEADER = "epoch  train loss  train acc  valid loss  valid acc  seconds"


def epoch_line(entry: Mapping[str, Any]) -> str:
    return "{:5.0f}  {:10.4f}  {:9.3f}  {:10.4f}  {:9.3f}  {:7.1f}".format(*entry.values())


def class_rows(scores: Mapping[str, Any]) -> Rows:
    columns = ("precision", "recall", "f1")
    total = str(sum(entry["support"] for entry in scores["classes"]))
    return [
        ["label", "precision", "recall", "F1", "rows"],
        *(
            [entry["label"], *(f"{entry[c]:.3f}" for c in columns), str(entry["support"])]
            for entry in scores["classes"]
        ),
        *(
            [f"{mean} average", *(f"{scores[f'{mean}_{c}']:.3f}" for c in columns), total]
            for mean in ("macro", "weighted")
        ),
    ]


def headlines(scores: Mapping[str, Any]) -> dict[str, float]:
    return {metric: scores[metric] for metric in METRIC_NAMES if metric in scores}


def headline_rows(systems: Mapping[str, Mapping[str, Any]]) -> Rows:
    metrics = headlines(next(iter(systems.values())))
    return [
        ["", *(METRIC_NAMES[metric] for metric in metrics)],
        *([name, *(f"{scores[metric]:.3f}" for metric in metrics)] for name, scores in systems.items()),
    ]


def remarks(scores: Mapping[str, Any]) -> list[str]:
    low, high = scores["accuracy_interval"]
    lines = [
        f"Accuracy lies between {low:.3f} and {high:.3f} (95%). Calibration error: {scores['calibration_error']:.3f}."
    ]
    if scores.get("answered"):
        lines.append(
            f"{scores['answered']:.1%} of rows are answered, at a precision of {scores['answered_precision']:.3f}; "
            'the rest are "unsure".'
        )
    elif "answered" in scores:
        lines.append('Every row is "unsure": the texts cannot be read, or the target precision is out of reach.')
    return lines


def summary(scores: Mapping[str, Any], others: Mapping[str, Any] | None = None) -> str:
    header, *classes, macro, weighted = class_rows(scores)
    classes = [in_words(header), *classes, in_words(macro), in_words(weighted)]  # but never the user's labels
    rows = list(map(in_words, headline_rows({"this model": scores, **(others or {})})))
    return "\n\n".join([aligned(classes), aligned(rows), "\n".join(in_words(remarks(scores)))])


def in_words(texts: Sequence[str]) -> list[str]:
    """In the reader's language."""
    return list(map(translated, texts))


def scored_on(report: Report) -> str:
    rows = (report.scores or {})["rows"]
    if report.split == "validation" and report.folds > 1:
        return f"{rows:,} rows, by {report.folds}-fold cross-validation"
    was_refitted = report.split == "validation" and report.options is not None and report.options.refit
    note = ", before the refit that added them" if was_refitted else ""
    return f"{rows:,} {report.split} rows{note}"


def closing_summary(report: Report) -> str:
    return f"{translated(f'On {scored_on(report)}:')}\n\n{summary(report.scores or {}, report.baselines)}"
