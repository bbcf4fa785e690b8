"""Finding the header row of a sheet, and the names that people give to text and label columns."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from .cells import fold

SUBJECT_NAMES = frozenset("subject title headline 件名 タイトル 題名 見出し".split())
TEXT_NAMES = frozenset(
    "text texts body sentence content message review comment description utterance query document tweet "
    "feature features reviewtext messagebody 本文 テキスト 文章 文 内容 問い合わせ内容 お問い合わせ内容 問合せ内容 "
    "問い合わせ お問い合わせ コメント レビュー メッセージ 発話".split()
)
LABEL_NAMES = frozenset(
    "label labels category class tag tags intent topic sentiment rating stars target "
    "分類 ラベル カテゴリ カテゴリー 区分 種別 種類 タグ クラス 評価".split()
)
_KNOWN_NAMES = SUBJECT_NAMES | TEXT_NAMES | LABEL_NAMES
_ROWS_SEARCHED = 30


def name_key(name: str) -> str:
    return re.sub(r"[_\-]", "", fold(name[:200]))


def filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def named_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> tuple[int, int]:
    """The row with the most known or `wanted` column names, and their number (0 if there is none)."""
    names = _KNOWN_NAMES | {name_key(name) for name in wanted}
    best = (0, 0, 0)
    for index, row in enumerate(rows[:_ROWS_SEARCHED]):
        # A name that recurs down its column is a label that happens to read "review", not a header.
        hits = [(column, cell) for column, cell in enumerate(row) if name_key(cell) in names]
        if len(hits) == 1 and index and _recurs(rows[index + 1 :], *hits[0]):
            continue
        if len(hits) > best[0] or (len(hits) == best[0] > 0 and best[1] == 1 < filled(row) == len(hits)):
            best = (len(hits), filled(row), index)
    return best[2], best[0]


def locate_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> tuple[int, bool]:
    """The index of the table's first row, below any title, and whether that row is a header."""
    index, hits = named_header(rows, wanted)
    widths = Counter(filled(row) for row in rows if filled(row))
    usual = max(widths, key=lambda width: (widths[width], width))
    first = next(i for i, row in enumerate(rows) if filled(row) >= min(usual, max(2, usual - 1)))
    # A column's name is no number, and none of its values.
    first_is_data = any(
        cell.strip().isdecimal() or (cell.strip() and _recurs(rows[first + 1 :], column, cell))
        for column, cell in enumerate(rows[first])
    )
    if hits > 1 or (hits and (index <= first or filled(rows[index]) > filled(rows[first]))):
        return index, True
    return (index, True) if hits and not first_is_data else (first, not first_is_data)


def _recurs(rows: Sequence[Sequence[str]], column: int, cell: str) -> bool:
    return any(len(row) > column and row[column] == cell for row in rows)
