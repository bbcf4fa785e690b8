"""Uploading a model: one commit, of our own files only, private unless asked otherwise."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from huggingface_hub import CommitOperationAdd, HfApi, get_token
from huggingface_hub.errors import RepositoryNotFoundError
from tokenizers import Tokenizer

from ..spec.errors import TextClfError
from ..storage.checkpoint import CARD, REPORT, TOKENIZER, Checkpoint, load_checkpoint, model_file, reading
from ..storage.saving import model_files
from ..support.files import StrPath
from ..support.hub_errors import explaining_hub_errors
from ..support.log import logger
from .card import card_files, card_for_repo
from .space import space_files

_UNTOUCHED = "The local model is unchanged."


class Model(Protocol):
    """A `TextClassifier`."""

    checkpoint: Checkpoint


def push(
    model: Model | StrPath,
    repo_id: str,
    *,
    public: bool = False,
    space: bool = False,
    examples: Sequence[str] = (),
    license: str | None = None,
    token: str | None = None,
) -> str:
    """Upload a model and return its address. With `space`, also create a demo Space of the same id, and return that."""
    checkpoint = load_checkpoint(model) if isinstance(model, str | os.PathLike) else model.checkpoint
    with reading(checkpoint.name):
        checkpoint.check()
    with reading(f"{TOKENIZER} in {checkpoint.name}"):
        Tokenizer.from_str(checkpoint.tokenizer_json)
    for repo_type in ("model", "space")[: 1 + space]:
        check_destination(repo_id, public=public, token=token, repo_type=repo_type)

    files = model_files(checkpoint, card_files(checkpoint))
    with reading(f"{CARD} in {checkpoint.name}"):
        text = (_saved_card(checkpoint) or files[CARD]).decode()
        card_for_repo(text, repo_id)  # a card broken by an edit should fail before a repo is made
    repo_id, url, private = _create(repo_id, "model", public, token)
    files[CARD] = card_for_repo(text, repo_id, examples, license).encode()
    _commit(repo_id, "model", files, token)
    if not space:
        return url
    _, url, _ = _create(repo_id, "space", public, token)
    _commit(repo_id, "space", space_files([repo_id], checkpoint), token)
    if private:
        logger.info(
            "The model is private: in the Space's settings, add a secret HF_TOKEN with a token that can read it."
        )
    return url


def _saved_card(checkpoint: Checkpoint) -> bytes | None:
    """With its edits. `Trainer` writes a card of its own, which may name local paths, so only ours is taken."""
    if checkpoint.folder and (digest := checkpoint.report.card_sha256):
        with suppress(OSError):
            if digest.encode() in model_file(checkpoint.folder, REPORT).read_bytes():  # else it was retrained since
                return model_file(checkpoint.folder, CARD).read_bytes()
    return None


def check_destination(repo_id: str, *, public: bool, token: str | None = None, repo_type: str = "model") -> None:
    """Fail before any work is done or any repo is made, if the push would."""
    if not (token or get_token()):
        raise TextClfError("You are not logged in to the Hub. Run `hf auth login`, or set HF_TOKEN.")
    with explaining_hub_errors(f"Cannot push to {repo_id}"):
        try:
            private = HfApi(token=token).repo_info(repo_id, repo_type=repo_type).private
        except RepositoryNotFoundError:
            return
    _refuse_unasked_public(repo_id, repo_type, bool(private), public)


def _refuse_unasked_public(repo_id: str, repo_type: str, private: bool, public: bool) -> None:
    if not private and not public:
        raise TextClfError(
            f"The {repo_type} {repo_id} exists and is public. Pass --public to publish there, or choose another id."
        )


def _create(repo_id: str, repo_type: str, public: bool, token: str | None) -> tuple[str, str, bool]:
    """The repo's full id, its address, and whether it is private."""
    api = HfApi(token=token)
    with explaining_hub_errors(f"Cannot create {repo_id}", _UNTOUCHED):
        sdk = "gradio" if repo_type == "space" else None
        url = api.create_repo(repo_id, repo_type=repo_type, private=not public, exist_ok=True, space_sdk=sdk)
        # Again, under the full id: `private` is ignored for a repo that already exists.
        private = bool(api.repo_info(url.repo_id, repo_type=repo_type).private)
    _refuse_unasked_public(url.repo_id, repo_type, private, public)
    if private and public:
        logger.warning(f"{url.repo_id} was private and stays so. Make it public in its settings on the Hub.")
    return url.repo_id, str(url), private


def _commit(repo_id: str, repo_type: str, files: Mapping[str, Path | bytes], token: str | None) -> None:
    with explaining_hub_errors(f"The push to {repo_id} failed", _UNTOUCHED):
        operations = [CommitOperationAdd(name, content) for name, content in files.items()]
        HfApi(token=token).create_commit(
            repo_id, operations, commit_message="Upload with hf-textclf", repo_type=repo_type
        )
