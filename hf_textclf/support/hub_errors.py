"""Failures of the Hub client, as messages that say what to do."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..spec.errors import TextClfError, first_line


@contextmanager
def explaining_hub_errors(failure: str, advice: str = "") -> Iterator[None]:
    try:
        yield
    except TextClfError:
        raise
    except Exception as error:  # its HTTP library's errors come through too, and share no base with its own
        raise TextClfError(f"{failure}: {_reason(error)} {advice}".strip()) from error


def status_of(error: BaseException) -> int | None:
    return getattr(_response(error), "status_code", None)


def _response(error: BaseException | None) -> Any:
    """A download that fails for any reason is reported as one that is not in the cache, with that as its cause."""
    if error is None or getattr(error, "response", None) is not None:
        return getattr(error, "response", None)
    return _response(error.__cause__)


def _reason(error: Exception) -> str:
    from huggingface_hub import errors

    status, headers = status_of(error), getattr(_response(error), "headers", {})
    detail = first_line(error)
    if isinstance(error, errors.HFValidationError):
        return f"the id is not valid. {detail}"
    if isinstance(error, errors.RevisionNotFoundError):
        return "the repo has no such revision."
    if isinstance(error, errors.RemoteEntryNotFoundError):
        return "the repo lacks a file that is needed."
    if headers.get("X-Error-Code") == "GatedRepo":
        return "the repo is gated. Ask for access on its page on the Hub, then log in with `hf auth login`."
    if isinstance(error, errors.RepositoryNotFoundError):
        return "there is no such repo, or it is private. Check the id, or log in with `hf auth login`."
    if status == 401 or isinstance(error, errors.LocalTokenNotFoundError):
        return "you are not logged in to the Hub. Run `hf auth login`, or set HF_TOKEN."
    if status == 403:
        return "your token has no permission for this. Check the owner in the id, and the token's access rights."
    if status == 429:
        return "you have reached the Hub's rate limit. Wait a few minutes. Logging in raises the limit."
    if status is not None and status < 500:
        said = headers.get("X-Error-Message") or getattr(error, "server_message", None) or detail
        return f"the Hub refuses the request with status {status}: {' '.join(said.split())}."
    if status is not None:
        return f"the Hub answered with status {status}. Try again later."
    if isinstance(error, errors.LocalEntryNotFoundError | errors.OfflineModeIsEnabled):
        return "the Hub cannot be reached, and the cache has no copy. Check the connection and HF_HUB_OFFLINE."
    return f"the Hub cannot be reached, or the transfer broke off ({detail}). Check the connection and try again."
