"""Uploading a model: one commit, of our own files only, private unless asked otherwise."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from huggingface_hub import CommitOperationAdd, HfApi, get_token
from huggingface_hub.errors import RepositoryNotFoundError

from ..errors import TextClfError
from ..files import StrPath
from ..hub_errors import explaining_hub_errors
from ..log import logger
from ..runtime.checkpoint import model_file, reading
from ..runtime.classifier import TextClassifier, as_classifier
from .card import card_for_repo, model_card
from .saving import CARD, CODE_FILES, MODEL_FILES
from .space import space_files

_UNTOUCHED = "The local model is unchanged."


def push(
    model: TextClassifier | StrPath,
    repo_id: str,
    *,
    public: bool = False,
    space: bool = False,
    examples: Sequence[str] = (),
    license: str | None = None,
    token: str | None = None,
) -> str:
    """Upload a model and return its address. With `space`, also create a demo Space of the same id, and return that."""
    classifier = as_classifier(model)
    if classifier.folder is None or not classifier.folder.is_dir():
        raise TextClfError("This classifier's folder is gone, and pushing uploads its files. Load it again.")
    saved = TextClassifier.from_pretrained(classifier.folder) if classifier is model else classifier
    if saved.checkpoint.report != classifier.checkpoint.report:
        raise TextClfError(f"{classifier.folder} has been retrained since this classifier was loaded. Load it again.")
    for repo_type in ("model", "space")[: 1 + space]:
        check_destination(repo_id, public=public, token=token, repo_type=repo_type)

    files: dict[str, Path | bytes] = {
        name: path for name in MODEL_FILES if (path := model_file(classifier.folder, name)).is_file()
    }
    files |= CODE_FILES  # others will run it, so it comes from the package, whatever became of the folder's copy
    # Trainer writes a card of its own, which may name local paths, so only ours is kept.
    card = model_file(classifier.folder, CARD)
    ours = card.is_file() and classifier.report
    with reading(str(card)):
        text = card.read_text("utf-8") if ours else model_card(classifier.checkpoint)
        card_for_repo(text, repo_id)  # a card broken by an edit should fail before a repo is made
    repo_id, url, private = _create(repo_id, "model", public, token)
    files[CARD] = card_for_repo(text, repo_id, examples, license).encode()
    _commit(repo_id, "model", files, token)
    if not space:
        return url
    _, url, _ = _create(repo_id, "space", public, token)
    _commit(repo_id, "space", space_files([repo_id], classifier.checkpoint), token)
    if private:
        logger.info(
            "The model is private: in the Space's settings, add a secret HF_TOKEN with a token that can read it."
        )
    return url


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
