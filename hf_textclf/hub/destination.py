"""A repo on the Hub that a push may write to: a new one, an empty one, or one that holds an earlier push."""

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, RepoCard, get_token
from huggingface_hub.errors import RepositoryNotFoundError

from ..models.specification import NETWORKS
from ..spec.errors import TextClfError
from ..storage.checkpoint import CARD, CONFIG, reading
from ..support.hub_errors import explaining_hub_errors
from ..support.log import logger

UNTOUCHED = "The local model is unchanged."
_STARTING_FILES = {".gitattributes", CARD}
_STARTING_CARD = "Check out the configuration reference"  # of a new Space


class Destination:
    """Making one fails if the push would, before any work is done or any repo is made."""

    def __init__(self, repo_id: str, repo_type: str = "model", *, public: bool, token: str | None = None) -> None:
        if not (token or get_token()):
            raise TextClfError("You are not logged in to the Hub. Run `hf auth login`, or set HF_TOKEN.")
        self.repo_id, self._type, self._public, self._api = repo_id, repo_type, public, HfApi(token=token)
        self.info: Any = None
        self.files: set[str] = set()
        with explaining_hub_errors(f"Cannot push to {repo_id}"), suppress(RepositoryNotFoundError):
            self._inspect()

    @property
    def is_private(self) -> bool:
        """Anyone can use a protected Space, though it counts as private."""
        return bool(self.info.private) and getattr(self.info, "visibility", None) != "protected"

    def create(self, **settings: Any) -> str:
        """Its address. An existing repo keeps its settings."""
        with explaining_hub_errors(f"Cannot create {self.repo_id}", UNTOUCHED):
            url = self._api.create_repo(
                self.repo_id, repo_type=self._type, private=not self._public, exist_ok=True, **settings
            )
            self.repo_id = url.repo_id  # now with its owner, under which it may have existed after all
            self._inspect()
        if self.is_private and self._public:
            logger.warning(f"{self.repo_id} was private and stays so. Make it public in its settings on the Hub.")
        return str(url)

    def read(self, name: str) -> bytes:
        """Empty, for a file that it lacks."""
        if name not in self.files:
            return b""
        with explaining_hub_errors(f"Cannot push to {self.repo_id}"):
            return Path(self._api.hf_hub_download(self.repo_id, name, repo_type=self._type)).read_bytes()

    def card(self) -> RepoCard:
        text = self.read(CARD).decode(errors="replace")
        text = text if text.lstrip().startswith("---") else f"---\n{{}}\n---\n{text}"  # or the client warns
        with reading(f"{CARD} in {self.repo_id}"):
            return RepoCard(text, ignore_metadata_errors=True)

    def commit(self, files: Mapping[str, Path | bytes], ours: Collection[str]) -> None:
        """Those of `ours` that an earlier push left, and this one lacks, are deleted."""
        operations: list[Any] = [CommitOperationDelete(name) for name in sorted(self.files & set(ours) - set(files))]
        with explaining_hub_errors(f"The push to {self.repo_id} failed", UNTOUCHED):
            operations += [CommitOperationAdd(name, content) for name, content in files.items()]
            self._api.create_commit(
                self.repo_id, operations, commit_message="Upload with hf-textclf", repo_type=self._type
            )

    def _inspect(self) -> None:
        self.info = self._api.repo_info(self.repo_id, repo_type=self._type)
        self.files = {file.rfilename for file in self.info.siblings or ()}
        if not self._is_ours() and not self._is_empty():
            raise TextClfError(
                f"The {self._type} {self.repo_id} holds something that is not from hf-textclf, and a push would "
                "overwrite it. Choose another id, or empty that repo on the Hub."
            )
        if not self.is_private and not self._public:
            raise TextClfError(
                f"The {self._type} {self.repo_id} exists and is open to the public. "
                "Pass --public to publish there, or choose another id."
            )

    def _is_ours(self) -> bool:
        if self._type == "space":
            return "hf_textclf/__init__.py" in self.files
        config = self.read(CONFIG)
        with suppress(ValueError, TypeError, KeyError):
            return json.loads(config)["model_type"] in NETWORKS
        return False

    def _is_empty(self) -> bool:
        if not self.files <= _STARTING_FILES:
            return False
        text = self.card().text.strip()
        return not text or (text.startswith(_STARTING_CARD) and "\n" not in text)
