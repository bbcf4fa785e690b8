"""What a cell or a column holds, whatever it is called."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Literal

Kind = Literal["blank", "code", "name", "phrase", "sentence"]

_CODE = re.compile(
    r"[^\w\s]{0,3}\d[\d\W年月日時分秒円件TZ]*(?i:[ap]m)?"  # a number, an amount, a date or a time
    r"|[A-Za-z]{1,10}[-_#]?\d{2,}[-\w]*|[A-Za-z]+[-_#]\d+|(?=.*\d)[\da-f-]{12,}"  # an id
    r"|[^\s@]+@[^\s@]+|https?://\S+|(?i:true|false)"
)
_ADDRESS = re.compile(
    r"\d+,? [A-Z]\w+(,? [A-Z\d][\w.-]*)+|(〒[-\d]+ ?)?..?.[都道府県][^、。]+[市区町村][^、。]*\d[^、。]*"
)
_SPACED_WORD = re.compile(r"[^\W\d_\u3000-\u9fff\uff66-\uff9f]+(?:['’][a-z]+)?")
_UNSPACED = re.compile(r"[\u3041-\u9fff\uff66-\uff9f]")
_KANA_ENDING = re.compile(r"[ぁ-ん][。．！？!?]|(?:[すたいるんねよかてだ])$")


def kind_of(cell: str) -> Kind:
    """A "name" is a word or a few in capitals, as a heading, a label, a person or a place has."""
    if not (cell := cell.strip()[:200]):
        return "blank"
    if _CODE.fullmatch(cell):
        return "code"
    if (cell.isascii() and " " not in cell) or _ADDRESS.fullmatch(cell):
        return "name"
    words, unspaced = _SPACED_WORD.findall(cell), len(_UNSPACED.findall(cell))
    has_lower_case = any(word.islower() for word in words)
    if unspaced >= 12 or (unspaced >= 5 and _KANA_ENDING.search(cell)) or len(words) >= (3 if has_lower_case else 6):
        return "sentence"
    is_phrase = (len(words) > 1 and has_lower_case) or unspaced >= 8 or (unspaced > 2 and re.search("[ぁ-ん]", cell))
    return "phrase" if is_phrase else "name"


class Contents:
    """The cells of one column, in a sample of rows."""

    def __init__(self, cells: Iterable[str]) -> None:
        stripped = [cell.strip() for cell in cells]
        self.values = [cell for cell in stripped if cell]
        self.distinct = set(self.values)
        self.size = sum(map(len, self.values)) / max(1, len(stripped))  # characters a row

    @cached_property
    def _kinds(self) -> list[Kind]:
        return [kind_of(value) for value in self.values[:: len(self.values) // 100 + 1]]

    def share(self, *kinds: Kind) -> float:
        return sum(map(self._kinds.count, kinds)) / max(1, len(self._kinds))

    @property
    def is_coded(self) -> bool:
        return self.share("code") > 0.6

    @property
    def is_structured(self) -> bool:
        """Lists or objects."""
        return sum(value[0] + value[-1] in ("[]", "{}") for value in self.values) > 0.8 * len(self.values)

    @property
    def is_prose(self) -> bool:
        return self.share("phrase", "sentence") >= 0.5 and not self.is_structured

    @property
    def repeats(self) -> bool:
        return 0 < len(self.distinct) <= len(self.values) / 2

    @property
    def is_categorical(self) -> bool:
        return len(self.values) >= max(20, 5 * len(self.distinct))
