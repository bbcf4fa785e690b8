"""From a file's bytes, gzipped or not, to its lines."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

from ..spec.errors import TextClfError
from ..spec.limits import MAX_ROW_CHARACTERS
from ..support.log import listed

_SELF_EVIDENT = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "iso2022_jp"]
_LEGACY = ["cp932", "euc_jis_2004", "cp1252"]
_FOREIGN = ["gbk", "cp949"]  # candidates only so that Chinese and Korean are not taken for Japanese
_TELLTALE = re.compile(r"([ぁ-ヶ])(?!\1)[ぁ-ヶ]|[a-zI]’(?:s|t|m|re|ve|ll|d)\b")
_SAMPLE_BYTES = 1 << 16


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def opened(path: Path, encoding: str | None = None) -> Iterator[IO[Any]]:
    """For bytes, if there is no `encoding`."""
    open_file: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with open_file(path, "rt", encoding=encoding, newline="") if encoding else open_file(path, "rb") as file:
            yield file
    except (UnicodeError, LookupError) as error:
        raise TextClfError(
            f"{path} cannot be read as {encoding} ({error}). Save it as UTF-8, or pass --encoding."
        ) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise TextClfError(f"{path} is not a whole gzip file ({error}).") from error


def detect_encoding(path: Path) -> str:
    with opened(path) as file:
        sample = file.read(_SAMPLE_BYTES)
        has_nulls = sample.count(0) > sample.count(b"\n") / 2  # as UTF-16 has, in every line
        if not has_nulls:  # ASCII lines fit every candidate, and would blur the verdict
            file.seek(0)
            blocks = iter(lambda: file.read(_SAMPLE_BYTES) + file.readline(4 * MAX_ROW_CHARACTERS), b"")
            lines = (line for block in blocks if _tells(block) for line in io.BytesIO(block))
            sample = b"".join(islice((line for line in lines if _tells(line)), 200))
    if not sample:
        return "utf_8"
    from charset_normalizer import from_bytes

    # With the threshold out of reach, whatever decodes is listed.
    found = from_bytes(
        sample, cp_isolation=_SELF_EVIDENT + _LEGACY + _FOREIGN, preemptive_behaviour=False, threshold=99
    )
    for match in found:
        is_wide = match.encoding.startswith(("utf_16", "utf_32"))  # which almost any bytes can pass for
        fits = is_wide and "\0" not in str(match) if has_nulls else not is_wide
        if match.encoding in _SELF_EVIDENT and (match.bom or fits):
            return match.encoding
    legacy = [match for match in found if match.encoding not in _SELF_EVIDENT and not has_nulls]
    close = [match for match in legacy if match.chaos <= min(0.5, legacy[0].chaos + 0.1)]
    likely = [match for match in legacy if match.encoding in _LEGACY and _gives_itself_away(str(match))] or close
    if len(likely) == 1 and likely[0].encoding in _LEGACY:
        return likely[0].encoding
    candidates = f" It may be {listed([match.encoding for match in close or legacy])}." if legacy else ""
    raise TextClfError(f"Cannot tell how {path} is encoded.{candidates} Save it as UTF-8, or pass --encoding.")


def _tells(content: bytes) -> bool:
    return not content.isascii() or (b"\x1b" in content and b"\x1b$" in content)


def _gives_itself_away(text: str) -> bool:
    """Kana or English apostrophes, more often than a wrong decoding makes them."""
    return len(_TELLTALE.findall(text)) > (len(text) - len(text.encode("ascii", "ignore"))) / 30


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    """Lines with their ends, which may be LF, CRLF or CR."""
    with opened(path, encoding) as file:
        while line := file.readline(MAX_ROW_CHARACTERS + 1):
            if len(line) > MAX_ROW_CHARACTERS:
                raise TextClfError(f"{path} has a line of over {MAX_ROW_CHARACTERS:,} characters, the limit.")
            yield line.lstrip("\ufeff")  # joined exports have a byte-order mark at each joint
