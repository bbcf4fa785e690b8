"""The evaluation report: one HTML page that loads nothing from elsewhere."""

import base64
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from ..hub.confusion import commonest_confusions, confusion_svg
from ..runtime.classifier import TextClassifier
from ..runtime.explaining import cut_at_spans
from ..spec import score_tables
from ..spec.language import current_language, translated
from ..spec.report import Scores
from ..support.files import StrPath, write_text
from ..support.log import logger
from ..tables.examples import Examples
from . import charts
from .metrics import predictions_from, reliability

_MISTAKES_SHOWN = 20


def write_report(
    folder: StrPath, classifier: TextClassifier, rows: Examples, probabilities: NDArray[np.float32], scores: Scores
) -> None:
    write_text(path := Path(folder).expanduser() / "report.html", _report_html(classifier, rows, probabilities, scores))
    logger.info(f"Wrote {path}.")


def _report_html(classifier: TextClassifier, rows: Examples, probabilities: NDArray[np.float32], scores: Scores) -> str:
    confidence, right = rows.labels.outcomes(probabilities, rows.targets)
    figures = {
        "Calibration": charts.calibration(*reliability(confidence, right)[:2]),
        "Precision against share answered": charts.precision_by_share_answered(confidence, right),
    }
    if history := classifier.checkpoint.report.history:
        figures |= {
            f"Learning curve: {measure}": charts.learning_curve(history, measure) for measure in ("accuracy", "loss")
        }
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    environment.filters["say"] = translated
    environment.globals |= {"say": translated, "page_language": current_language()}
    return environment.get_template("report.html.jinja").render(
        name=Path(classifier.checkpoint.name).name,
        language="ja" if "ja" in classifier.checkpoint.report.languages else "en",
        scores=scores,
        headlines={
            score_tables.METRIC_NAMES[metric]: value for metric, value in score_tables.headlines(scores).items()
        },
        remarks=score_tables.remarks(scores),
        confusion="confusion" in scores and Markup(confusion_svg(scores)),
        confusions="confusion" in scores and commonest_confusions(scores),
        figures={title: base64.b64encode(charts.render(figure)).decode() for title, figure in figures.items()},
        mistakes=_mistakes(classifier, rows, probabilities),
    )


def _mistakes(classifier: TextClassifier, rows: Examples, probabilities: NDArray[np.float32]) -> list[dict[str, Any]]:
    """The most confident wrong answers, each with the spans that led to it."""
    predictions = predictions_from(probabilities, rows, classifier.checkpoint.labels)
    wrong = (rows.labels.indicators(predictions) & ~rows.labels.indicators(rows.targets))[:, : probabilities.shape[1]]
    strength = probabilities * wrong
    worst = np.argsort(-strength.max(axis=1), kind="stable")[: min(_MISTAKES_SHOWN, wrong.any(axis=1).sum())]
    return [
        {
            "row": rows.row_numbers[index],
            "label": rows.labels.describe(rows.targets[index]),
            "predicted": (label := classifier.labels[strength[index].argmax()]),
            "score": strength[index].max(),
            "pieces": cut_at_spans(text, classifier.explain(text, label=label)),
        }
        for index, text in zip(worst, rows.select(worst).texts(), strict=True)
    ]
