"""The one exception that stands for a problem the user can fix."""

import importlib
from types import ModuleType


class TextClfError(ValueError):
    """Bad input or a missing resource. The message says what was found and what to do."""


def first_line(error: Exception) -> str:
    """Libraries' messages often run on for a page."""
    return str(error).strip().partition("\n")[0]


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise TextClfError(
            f"This needs {module}, which is not installed. Run: pip install 'hf-textclf[{extra}]'"
        ) from error
