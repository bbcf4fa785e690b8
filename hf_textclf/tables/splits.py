"""Stratified splits that keep all copies of a text on one side."""

import numpy as np
from numpy.typing import NDArray

from ..spec.errors import TextClfError
from .examples import Examples


def hold_out(examples: Examples, share: float, seed: int) -> NDArray[np.bool_]:
    """A mask of about `share` of the rows. No class gives up its last text."""
    group_of_row, strata, ranks, sizes = _ranked_groups(examples, seed)
    wanted = np.maximum(np.rint(sizes * share), sizes >= 4)  # a class of four can spare one
    held = ranks < np.minimum(wanted, sizes - 1)[strata]
    if not held.any():
        held = (strata == sizes.argmax()) & (ranks == 1)
    if not held.any():
        raise TextClfError("Every class has only one distinct text, so nothing can be held out. Add more rows.")
    return held[group_of_row]


def fold_numbers(examples: Examples, folds: int, seed: int) -> NDArray[np.int64]:
    """Each row's fold, from 0 to `folds - 1`."""
    group_of_row, strata, ranks, sizes = _ranked_groups(examples, seed)
    if not 2 <= folds <= len(strata):
        raise TextClfError(f"Cannot cut {len(strata)} distinct texts into {folds} folds.")
    return ((np.cumsum(sizes) - sizes)[strata] + ranks)[group_of_row] % folds


def _ranked_groups(examples: Examples, seed: int) -> tuple[NDArray[np.int64], ...]:
    """Each row's group; each group's class and its random rank in that class; each class's size in groups."""
    _, first_rows, group_of_row = np.unique(examples.groups, return_index=True, return_inverse=True)
    strata = examples.labels.strata(examples.targets)[first_rows]
    order = np.lexsort((np.random.default_rng(seed).random(len(strata)), strata))
    sizes = np.bincount(strata)
    ranks = np.empty_like(strata)
    ranks[order] = np.arange(len(strata)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return group_of_row, strata, ranks, sizes
