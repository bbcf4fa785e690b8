"""From a file's bytes, gzipped or not, to its lines."""

import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

from ..errors import TextClfError
from ..limits import MAX_ROW_CHARACTERS
from ..log import listed

_SELF_EVIDENT = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "iso2022_jp"]
_LEGACY = ["cp932", "euc_jis_2004", "cp1252"]
_FOREIGN = ["gbk", "cp949"]  # candidates only so that Chinese and Korean are not taken for Japanese
_TELLTALE = re.compile(r"[ぁ-ヶ]{2}|[a-zI]’(?:s|t|m|re|ve|ll|d)\b")  # what a wrong decoding does not produce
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
        if b"\0" not in (sample := file.read(_SAMPLE_BYTES)):  # ASCII lines fit every candidate, and blur the verdict
            file.seek(0)
            lines = iter(lambda: file.readline(4 * MAX_ROW_CHARACTERS), b"")
            sample = b"".join(islice((line for line in lines if not line.isascii() or b"\x1b$" in line), 200))
    if not sample:
        return "utf_8"
    from charset_normalizer import from_bytes

    # With the threshold out of reach, whatever decodes is listed.
    found = from_bytes(
        sample, cp_isolation=_SELF_EVIDENT + _LEGACY + _FOREIGN, preemptive_behaviour=False, threshold=99
    )
    has_nulls = b"\0" in sample  # as UTF-16 has. Without them, any even number of bytes would pass for it
    for match in found:
        is_wide = match.encoding.startswith(("utf_16", "utf_32"))
        if match.encoding in _SELF_EVIDENT and (match.bom or (is_wide == has_nulls and "\0" not in str(match))):
            return match.encoding
    legacy = [match for match in found if match.encoding not in _SELF_EVIDENT and not has_nulls]
    close = [match for match in legacy if match.chaos <= min(0.5, legacy[0].chaos + 0.1)]
    likely = [match for match in close if _TELLTALE.search(str(match))] or close
    if len(likely) == 1 and likely[0].encoding in _LEGACY:
        return likely[0].encoding
    candidates = f" It may be {listed([match.encoding for match in close or legacy])}." if legacy else ""
    raise TextClfError(f"Cannot tell how {path} is encoded.{candidates} Save it as UTF-8, or pass --encoding.")


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    """Lines with their ends, which may be LF, CRLF or CR."""
    with opened(path, encoding) as file:
        while line := file.readline(MAX_ROW_CHARACTERS + 1):
            if len(line) > MAX_ROW_CHARACTERS:
                raise TextClfError(f"{path} has a line of over {MAX_ROW_CHARACTERS:,} characters, the limit.")
            yield line.lstrip("\ufeff")  # joined exports have a byte-order mark at each joint
