"""Functions that take a dataclass's fields as keywords."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from typing import Any, ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def called_like(
    record_type: Callable[Parameters, Any],
) -> Callable[[Callable[..., Result]], Callable[Parameters, Result]]:
    """Give a function of `**keywords` the signature of a dataclass, for editors, type checkers and `help`."""

    def decorate(function: Any) -> Any:
        own = inspect.signature(function)
        function.__signature__ = inspect.signature(record_type).replace(return_annotation=own.return_annotation)
        return function

    return decorate


def take(record_type: Callable[..., Result], keywords: dict[str, Any]) -> Result:
    """A dataclass from its fields among `keywords`, which loses them. None stands for the default."""
    found = {part.name: keywords.pop(part.name, None) for part in fields(record_type)}  # type: ignore[arg-type]
    return record_type(**{name: value for name, value in found.items() if value is not None})
