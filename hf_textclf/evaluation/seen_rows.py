"""Keeping the rows that a model has learned from out of its scores."""

import numpy as np
from numpy.typing import NDArray

from ..spec.errors import TextClfError
from ..storage.seen_rows import SeenRows
from ..support.log import logger
from ..tables.examples import Examples


class AllSeenError(TextClfError):
    """No row is left to score on."""


def are_seen(rows: Examples, seen: SeenRows) -> NDArray[np.bool_]:
    if not seen.is_whole:
        logger.warning("The model has no record of its training rows. If this data holds any, the score is too high.")
    return np.isin(rows.groups, seen.groups)


def unseen_part(rows: Examples, seen: NDArray[np.bool_], advice: str = "") -> Examples:
    if seen.all():
        raise AllSeenError(
            f"All {len(rows):,} rows to score on are also training rows, so the score would say nothing about "
            f"new texts. Give rows that the model has not seen{advice}."
        )
    if seen.any():
        logger.warning(f"Left out of the score: {seen.sum():,} of {len(rows):,} rows, which are also training rows.")
    return rows.select(~seen)
