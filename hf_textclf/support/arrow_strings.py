"""An Arrow array of strings as NumPy sees it, without a copy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def offsets_and_bytes(strings: Any) -> tuple[NDArray[Any], NDArray[np.uint8]]:
    """Where each string starts and the last ends, in bytes that may hold more than this array's."""
    _, offsets, content = strings.buffers()
    offsets = np.frombuffer(offsets, np.int32 if str(strings.type) == "string" else np.int64)
    return offsets[strings.offset : strings.offset + len(strings) + 1], np.frombuffer(content or b"", np.uint8)
