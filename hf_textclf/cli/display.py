"""Results on stdout, for people or as JSON Lines."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from ..spec import score_tables
from ..spec.language import translated
from ..spec.plain_text import Section, aligned, sections_text
from ..spec.report import Report
from ..spec.score_tables import in_words
from ..support.log import listed, logger, printable
from ..support.strings import to_json

note = logger.info
_SHOWN = 10


def _show(*paragraphs: str) -> None:
    print(printable("\n\n".join(paragraphs)))


def _brief(text: str, width: int = 60) -> str:
    text = " ".join(text.split())
    return text if len(text) <= width else text[: width - 1] + "…"


def training_result(report: Report, as_json: bool) -> None:
    result = {"split": report.split, **(report.scores or {}), "baselines": report.baselines}
    _show(to_json(result) if as_json else score_tables.closing_summary(report))


def filling(counts: Mapping[str, Any], summary: Sequence[Section], as_json: bool) -> None:
    _show(to_json(counts) if as_json else sections_text(summary))


def rows(columns: Mapping[str, list[Any]], as_json: bool) -> None:
    if as_json:
        lines = [to_json(dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)]
    else:
        lines = ["\t".join(map(str, row)) for row in zip(*columns.values(), strict=True)]
    if lines:
        _show("\n".join(lines))
        sys.stdout.flush()


def scores(found: Mapping[str, Any], as_json: bool) -> None:
    _show(to_json(found) if as_json else score_tables.summary(found))
    if (against := found.get("against")) and not as_json:
        rows = [
            [
                entry["label"],
                f"{entry['f1_before']:.3f}",
                f"{entry['f1']:.3f}",
                str(entry["fixed"]),
                str(entry["broken"]),
                translated("worse") * entry["regression"],
            ]
            for entry in against["classes"]
        ]
        verdict = (
            "This is a regression." if against["regression"] else "Nothing got worse by more than chance explains."
        )
        _show(
            "\n" + aligned([in_words(["label", "F1 before", "F1 now", "fixed", "broken", ""]), *rows]),
            translated(f"Accuracy went from {against['accuracy_before']:.3f} to {found['accuracy']:.3f}. {verdict}"),
        )


def explanation(text: str, answer: Mapping[str, Any], spans: list[Any], as_json: bool) -> None:
    from ..runtime.explaining import cut_at_spans

    if as_json:
        _show(to_json({**answer, "spans": spans}))
        return
    _show(f"{answer['label']}\t{answer['score']:.4f}")
    if sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
        print("".join(_coloured(printable(piece), weight) for piece, weight in cut_at_spans(text, spans)))
    strongest = sorted(spans, key=lambda span: -abs(span["weight"]))[:_SHOWN]
    _show("\n".join(f"{span['weight']:+6.2f}  {_brief(span['text'])}" for span in strongest))


def _coloured(piece: str, weight: float) -> str:
    """Orange for the answer and blue against it, deeper with weight."""
    if abs(weight) < 0.1:
        return piece
    shades = (223, 215, 208) if weight > 0 else (153, 117, 75)
    return f"\x1b[30;48;5;{shades[min(2, int(abs(weight) * 3))]}m{piece}\x1b[0m"


def findings(found: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        _show(to_json(found))
        return
    lengths = ", ".join(f"{translated(name)} {length:,}" for name, length in found["lengths"].items())
    rare = listed([f"{name} ({found['classes'][name]})" for name in found["rare_classes"]], 30) or translated("none")
    parts = [
        translated(f"{found['rows']:,} rows in {len(found['classes'])} classes. Rare classes: {rare}.")
        + "\n"
        + translated(f"Lengths in characters: {lengths}.")
    ]
    for key, title in (("conflicts", "Texts under different labels"), ("duplicates", "Repeated texts")):
        lines = (
            f"  rows {listed(entry['rows'], 4)} ({listed(list(dict.fromkeys(entry['labels'])))}): "
            f"{_brief(entry['text'], 100)}"
            for entry in found[key][:_SHOWN]
        )
        parts.append("\n".join([f"{translated(title)}: {len(found[key]):,}", *lines]))
    if (overlap := found["test_rows_in_training"]) is not None:
        parts.append(
            translated(
                f"Test rows whose text is also in training: {len(overlap):,}"
                + f" (row {listed(overlap)})" * bool(overlap)
            )
        )
    rows = [
        [str(s["row"]), s["label"], s["suggested"], f"{s['suspicion']:.3f}", _brief(s["text"])]
        for s in found["suspects"][:_SHOWN]
    ]
    parts.append(
        translated(
            f"Labels that the model disputes: {len(found['suspects']):,}. Many will be right, so review from the top."
        )
    )
    if rows:
        parts.append(aligned([in_words(["row", "label", "suggested", "suspicion", "text"]), *rows], left=5))
    _show(*parts)


def comparison(results: Sequence[Mapping[str, Any]], *, by_epoch: bool, as_json: bool) -> None:
    if as_json:
        _show("\n".join(map(to_json, results)))
        return
    for result in results if by_epoch else ():
        if result["history"]:
            _show(
                f"{result['name']}\n{score_tables.EPOCH_HEADER}\n"
                + "\n".join(map(score_tables.epoch_line, result["history"]))
                + "\n"
            )
    rows = [
        [
            result["name"],
            f"{result['training_rows']:,}",
            f"{result['accuracy']:.3f}",
            "{:.3f}-{:.3f}".format(*result["accuracy_interval"]),
            f"{result['macro_f1']:.3f}",
            f"{result['weighted_f1']:.3f}",
            f"{result['seconds']:.1f}",
            f"{result['megabytes']:.1f}" if result["megabytes"] else "",
        ]
        for result in results
    ]
    _show(
        aligned([in_words(["", "rows", "accuracy", "95% interval", "macro F1", "weighted F1", "seconds", "MB"]), *rows])
    )
