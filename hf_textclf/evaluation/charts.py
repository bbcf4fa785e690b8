"""Line charts. As SVG their words stay text, drawn by the viewer's own fonts."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..spec.errors import TextClfError
from ..spec.language import translated
from ..support.files import StrPath, atomic_path
from ..support.third_party import quiet

Lines = Mapping[str, tuple[Any, Any]]
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "hf-textclf",
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
}


def line_chart(lines: Lines, x_label: str, y_label: str, size: tuple[float, float] = (4.8, 3.3)) -> Figure:
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=size, layout="constrained")
        axes = figure.add_subplot(xlabel=translated(x_label), ylabel=translated(y_label))
        for name, (x, y) in lines.items():
            axes.plot(x, y, label=translated(name), marker="o" if len(x) <= 30 else "", markersize=4)
        if x_label == "epoch":
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        if len(lines) > 1:
            beside: Any = {"loc": "center left", "bbox_to_anchor": (1, 0.5)} if size[0] > 6 else {}
            axes.legend(frameon=False, **beside)
    return figure


def learning_curve(history: Sequence[Mapping[str, Any]], measure: str) -> Figure:
    epochs = [entry["epoch"] for entry in history]
    lines = {split: (epochs, [entry[f"{split}_{measure}"] for entry in history]) for split in ("train", "validation")}
    return line_chart(lines, "epoch", measure)


def calibration(said: Any, found: Any) -> Figure:
    figure = line_chart({"": (said, found)}, "probability given", "share right")
    figure.axes[0].plot([0, 1], [0, 1], color="grey", linestyle=":")
    return figure


def precision_by_share_answered(confidence: Any, right: Any) -> Figure:
    answered = np.unique(np.linspace(max(1, len(right) // 20), len(right), 200).astype(int))
    precision = right[np.argsort(-confidence, kind="stable")].cumsum()[answered - 1] / answered
    return line_chart({"": (answered / len(right), precision)}, "share answered, most confident first", "precision")


def accuracy_by_epoch(results: Sequence[Mapping[str, Any]]) -> Figure:
    lines = {
        result["name"]: ([entry["epoch"] for entry in history], [entry["validation_accuracy"] for entry in history])
        for result in results
        if (history := result["history"])
    }
    return line_chart(lines, "epoch", "validation accuracy", (8, 4.5))


def accuracy_by_size(results: Sequence[Mapping[str, Any]]) -> Figure:
    lines: dict[str, tuple[list[int], list[float]]] = {}
    for result in results:
        rows, accuracies = lines.setdefault(result["name"], ([], []))
        rows.append(result["training_rows"])
        accuracies.append(result["accuracy"])
    figure = line_chart(lines, "training rows", "accuracy", (8, 4.5))
    figure.axes[0].set_xscale("log")
    figure.axes[0].set_xticks(rows, [f"{count:,}" for count in rows])
    figure.axes[0].minorticks_off()
    return figure


def render(figure: Figure, format: str = "svg") -> bytes:
    content = io.BytesIO()
    with matplotlib.rc_context(_STYLE), quiet():
        figure.savefig(content, format=format, dpi=150, metadata={"Date": None} if format == "svg" else None)
    return content.getvalue()


def check_chart_path(path: StrPath) -> None:
    if Path(path).suffix.lower() not in (".svg", ".png"):
        raise TextClfError(f"Cannot tell the format of {path}. End its name with .svg or .png.")


def save(figure: Figure, path: StrPath) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(render(figure, Path(path).suffix.lower()[1:]))
