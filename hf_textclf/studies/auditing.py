"""Looking a labelled table over before trusting it."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..spec.labels import are_equal
from ..spec.options import TrainingOptions, resolve_options
from ..spec.read_options import ReadOptions
from ..support.files import StrPath, refuse_to_overwrite
from ..support.keywords import take
from ..support.log import progress
from ..tables.examples import Examples
from ..tables.sources import Source, paths_of
from ..tables.splits import fold_numbers
from ..tables.writing import check_output_path, write_table
from ..training.job import Job
from .comparing import trial
from .loading import load_test_examples, load_training_examples

_FOLDS = 3
_RARE_ROWS, _RARE_SHARE_OF_MEAN = 10, 0.1
_SHEET_COLUMNS = ["row", "text", "label", "suggested", "suspicion"]


def audit(data: Source, *, test: Source = None, output: StrPath | None = None, **options: Any) -> dict[str, Any]:
    """Duplicates, conflicting labels, overlap with `test`, rare classes, lengths, and labels that are probably wrong.

    `suspects` lists the rows whose label a model that had not seen them disputes, most suspect first; `output` gets
    them as a sheet. Row numbers are the file's own. `options` are those of `train`.
    """
    if output is not None:
        check_output_path(output)
        refuse_to_overwrite(output, [*paths_of(data), *paths_of(test)])
    reading = take(ReadOptions, options)
    chosen = resolve_options(options)
    rows = load_training_examples(data, reading)
    test_rows = load_test_examples(data, test, reading, rows)
    texts, counts = rows.texts(), rows.counts()
    lengths = [len(text) for text in texts]
    copies = [
        {
            "text": texts[group[0]],
            "rows": rows.row_numbers[group].tolist(),
            "labels": [rows.labels.describe(rows.targets[i]) for i in group],
        }
        for group in _copies(rows)
    ]
    findings: dict[str, Any] = {
        "rows": len(rows),
        "classes": dict(zip(rows.labels.names, counts.tolist(), strict=True)),
        "rare_classes": [
            name
            for name, count in zip(rows.labels.names, counts, strict=True)
            if count < max(_RARE_ROWS, _RARE_SHARE_OF_MEAN * counts.mean())
        ],
        "lengths": dict(
            zip(
                ("shortest", "median", "99%", "longest"),
                np.quantile(lengths, [0, 0.5, 0.99, 1]).astype(int).tolist(),
                strict=True,
            )
        ),
        "duplicates": [found for found in copies if len(set(found["labels"])) == 1],
        "conflicts": [found for found in copies if len(set(found["labels"])) > 1],
        "test_rows_in_training": None
        if test_rows is None
        else test_rows.row_numbers[np.isin(test_rows.groups, rows.groups)].tolist(),
        "suspects": _suspects(rows, texts, chosen),
    }
    if output is not None:
        write_table(
            output,
            _SHEET_COLUMNS,
            [[[suspect[column] for column in _SHEET_COLUMNS] for suspect in findings["suspects"]]],
        )
    return findings


def _copies(rows: Examples) -> list[NDArray[np.int64]]:
    _, group_of_row, sizes = np.unique(rows.groups, return_inverse=True, return_counts=True)
    repeated = np.flatnonzero(sizes[group_of_row] > 1)
    repeated = repeated[np.argsort(group_of_row[repeated], kind="stable")]
    return sorted(np.split(repeated, sizes[sizes > 1].cumsum())[:-1], key=lambda group: group[0])


def _suspects(rows: Examples, texts: list[str], options: TrainingOptions) -> list[dict[str, Any]]:
    """The rows that get another answer than their label. Suspicion is that answer's share of the two's probability."""
    # Short runs: they cost less, and have less time to learn the wrong labels by heart.
    usual = replace(options, validation_folds=1).for_rows(len(rows))
    options = replace(usual, refit=False, epochs=options.epochs or max(2, (usual.epochs or 0) * 3 // 8))
    folds = fold_numbers(rows, _FOLDS, options.seed)
    probabilities = np.empty((len(rows), len(rows.labels.names)), dtype=np.float32)
    for fold in progress("Checking labels", iterable=range(_FOLDS), unit="fold"):
        fitted, _ = trial(Job(rows, [folds == fold], options))
        probabilities[folds == fold] = fitted.validation_probabilities
    suspicion, suggested = rows.labels.suspicion(probabilities, rows.targets), rows.labels.predictions(probabilities)
    disputed = np.flatnonzero(~are_equal(suggested, rows.targets))
    return [
        {
            "row": int(rows.row_numbers[i]),
            "text": texts[i],
            "label": rows.labels.describe(rows.targets[i]),
            "suggested": rows.labels.describe(suggested[i]),
            "suspicion": round(float(suspicion[i]), 4),
        }
        for i in disputed[np.argsort(-suspicion[disputed], kind="stable")]
    ]
