"""The confusion matrix as SVG. Its labels stay text, so the viewer's own fonts draw any script."""

from collections.abc import Mapping
from html import escape
from typing import Any

import numpy as np

from ..spec.plain_text import display_width
from ..support.log import printable

_LONGEST_LABEL = 40


def confusion_svg(scores: Mapping[str, Any]) -> str:
    """Rows are true labels and columns predictions. A cell's shade is its share of the row."""
    counts = np.array(scores["confusion"])
    names = [printable(entry["label"]) for entry in scores["classes"]]
    names = [name if len(name) <= _LONGEST_LABEL else name[: _LONGEST_LABEL - 1] + "…" for name in names]
    cell, font = (52, 14) if len(names) <= 12 else (26, 11) if len(names) <= 30 else (15, 10)
    margin = 34 + round(max(map(display_width, names)) * font * 0.58)
    size, middle = margin + cell * len(names) + 4, margin + cell * len(names) / 2
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="Confusion matrix" width="{size}" '
        f'height="{size}" viewBox="0 0 {size} {size}" font-family="sans-serif" font-size="{font}" fill="#1f2937">',
        f'<rect width="{size}" height="{size}" fill="#fff"/>',
        f'<g text-anchor="middle" font-size="13" fill="#6b7280"><text x="{middle}" y="15">predicted</text>',
        f'<text transform="translate(15 {middle}) rotate(-90)">true</text></g>',
    ]
    for index, name in enumerate(map(escape, names)):
        edge, length = margin + index * cell, cell * len(names)
        centre = edge + cell / 2 + font / 3
        if index % 2 == 0:  # stripes lead the eye from a label to its cell
            parts.append(
                f'<path d="M{margin} {edge}h{length}v{cell}h-{length}z '
                f'M{edge} {margin}h{cell}v{length}h-{cell}z" opacity=".035"/>'
            )
        parts.append(f'<text x="{margin - 6}" y="{centre:.1f}" text-anchor="end">{name}</text>')
        parts.append(f'<text transform="translate({centre:.1f} {margin - 6}) rotate(-90)">{name}</text>')
    for true, predicted in zip(*counts.nonzero(), strict=True):
        count, x, y = counts[true, predicted], margin + predicted * cell, margin + true * cell
        shade = 0.12 + 0.88 * (count / counts[true].sum()) ** 0.7
        parts.append(
            f"<g><title>{escape(names[true])} → {escape(names[predicted])}: {count}</title>"
            f'<rect x="{x}" y="{y}" width="{cell - 1}" height="{cell - 1}" opacity="{shade:.2f}" '
            f'fill="{"#1d4ed8" if true == predicted else "#dc2626"}"/>'
            f'<text x="{x + cell / 2 - 0.5}" y="{y + cell / 2 + font / 3 - 1:.1f}" text-anchor="middle" '
            f'font-size="{min(font - 1, 1.6 * cell / len(str(count))):.0f}" '
            f'fill="{"#fff" if shade > 0.55 else "#111"}">{count}</text></g>'
        )
    return "\n".join([*parts, "</svg>"])


def commonest_confusions(scores: Mapping[str, Any], most: int = 10) -> list[tuple[str, str, int]]:
    counts, names = np.array(scores["confusion"]), [entry["label"] for entry in scores["classes"]]
    pairs = [(names[t], names[p], int(counts[t, p])) for t, p in zip(*counts.nonzero(), strict=True) if t != p]
    return sorted(pairs, key=lambda pair: -pair[2])[:most]
