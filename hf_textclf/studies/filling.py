"""`fill`: the user's own file back, with its blank labels guessed and the rows to check ranked."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ..evaluation.seen_rows import are_seen
from ..runtime.classifier import TextClassifier, as_classifier
from ..spec.errors import TextClfError
from ..spec.language import speaking
from ..spec.limits import check_min_score
from ..spec.options import flag
from ..spec.plain_text import Section, sections_text
from ..spec.read_options import ReadOptions
from ..support.files import StrPath, refuse_to_overwrite
from ..support.keywords import take
from ..support.log import logger, results, silenced
from ..tables.editing import check_editable, write_edited
from ..tables.sources import Source, paths_of, splits_of
from .guessing import Filling, Judged
from .sheets import Sheet
from .summarising import summary_of

_LEAST_JUDGED = 30  # rows that a given model has not seen


class Filled(NamedTuple):
    counts: dict[str, Any]
    summary: list[Section]
    sheet: Sheet


def fill(
    data: Source,
    output: StrPath,
    *,
    output_dir: StrPath | None = None,
    model: TextClassifier | StrPath | None = None,
    min_score: float | None = None,
    language: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Write `data` to `output` with its blank labels guessed. Gives the counts of rows, and the `scores` to expect.

    It trains on the labels that people gave, with the `options` of `train`, and keeps that model only if given an
    `output_dir`; or it takes `model`. A guess with a score below `min_score` is left blank.
    """
    with speaking(language):
        counts, summary, _ = fill_sheet(
            data, output, output_dir=output_dir, model=model, min_score=min_score, **options
        )
        results.info(sections_text(summary))
    return counts


def fill_sheet(
    data: Source, output: StrPath, *, model: Any = None, min_score: float | None = None, **options: Any
) -> Filled:
    others = dict(options)
    reading = take(ReadOptions, others)
    classifier = None if model is None else as_classifier(model)
    if classifier and (unused := [name for name, value in others.items() if value is not None]):
        raise TextClfError(
            f"{flag(unused[0])} is for training, and --model trains nothing. To train on from it, use --from."
        )
    check_min_score(min_score or 0)
    model_files = classifier.checkpoint.paths if classifier else []
    sources = [data, *(options.get(name) for name in ("test", "validation", "unlabelled"))]
    refuse_to_overwrite(output, [*(path for source in sources for path in paths_of(source)), *model_files])
    reading = replace(reading, earlier=classifier.checkpoint.report.layout) if classifier else reading
    sheet = Sheet(data, reading, classifier)
    check_editable(sheet.table, output)
    judged = _judged(sheet, classifier) if classifier else _trained(sheet, data, **options)
    outcome = Filling(sheet, judged).run(min_score or 0)
    summary = summary_of(outcome)
    write_edited(sheet.table, sheet.rows, replace(sheet.edits, summary=summary), output, reading)
    logger.info(f"Wrote {output}.")
    counts = {"labelled": len(outcome.given), "guessed": len(outcome.guessed), "left_blank": outcome.left_blank}
    return Filled(counts | {"disputed": outcome.disputed, "scores": outcome.scores}, summary, sheet)


def _trained(sheet: Sheet, data: Source, /, output_dir: StrPath | None = None, **options: Any) -> Judged:
    from ..vocabulary.pretrained_tables import forget_tables
    from .running import run_training  # seconds of imports, which a given model does not need

    data = data if splits_of(data, sheet.reading) else sheet.table_again()
    with tempfile.TemporaryDirectory(prefix="hf-textclf-") as scratch, silenced(results):
        trained = run_training(data, output_dir or Path(scratch, "model"), options, is_kept=output_dir is not None)
    forget_tables()
    classifier = trained.classifier
    return Judged(
        classifier, sheet.labelled(classifier), (trained.scored, trained.answers), classifier.checkpoint.report.scores
    )


def _judged(sheet: Sheet, classifier: TextClassifier) -> Judged:
    logger.info(f"{sheet.table.name}: {sheet.table.describe(text=sheet.text_columns, label=sheet.columns)}.")
    if (labelled := sheet.labelled(classifier)) is not None:
        if not labelled.counts()[: len(classifier.labels)].any():
            raise TextClfError("None of the sheet's labels is one of the model's. Check --label-column and --model.")
        if len(unseen := labelled.select(~are_seen(labelled, classifier.checkpoint.seen))) >= _LEAST_JUDGED:
            from ..evaluation.metrics import answers_of, score_answers

            with silenced():
                answers = answers_of(classifier, unseen)
            return Judged(classifier, labelled, (unseen, answers), score_answers(answers, unseen))
    return Judged(classifier, labelled, None, classifier.checkpoint.report.scores)
