"""Uploading a model: one commit, of our own files only, private unless asked otherwise."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Protocol

from huggingface_hub import ModelCard
from tokenizers import Tokenizer

from ..spec.errors import TextClfError
from ..spec.report import Report
from ..storage.checkpoint import CARD, REPORT, TOKENIZER, Checkpoint, load_checkpoint, model_file, reading
from ..storage.saving import MODEL_FILES, model_files
from ..support.files import StrPath
from ..support.hub_errors import explaining_hub_errors, status_of
from ..support.log import logger
from .card import card_files, card_for_repo
from .destination import Destination
from .licenses import inherited_license
from .space import FREE_HARDWARE, space_files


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
    hardware: str | None = None,
    allow_training: bool = False,
    token: str | None = None,
) -> str:
    """Upload a model and return its address. With `space`, also create a demo Space of the same id, and return that.

    A new Space runs on `hardware`. With `allow_training`, its visitors may train on their own sheets.
    """
    if (hardware or allow_training) and not space:
        raise TextClfError("--hardware and --allow-training are for a Space. Add --space.")
    checkpoint = load_checkpoint(model) if isinstance(model, str | os.PathLike) else model.checkpoint
    with reading(checkpoint.name):
        checkpoint.check()
    with reading(f"{TOKENIZER} in {checkpoint.name}"):
        Tokenizer.from_str(checkpoint.tokenizer_json)
    repo = Destination(repo_id, public=public, token=token)
    demo = Destination(repo_id, "space", public=public, token=token) if space else None

    files = model_files(checkpoint, card_files(checkpoint))
    with reading(f"{CARD} in {checkpoint.name}"):
        card = card_for_repo((_saved_card(checkpoint) or files[CARD]).decode(), repo_id, examples, license)
    _validate(card)
    url, earlier = repo.create(), repo.card().data
    if not license and card.data.get("license") == inherited_license(checkpoint.report.sources):
        for name, value in _chosen_license(earlier.to_dict(), repo.read(REPORT)).items():
            card.data[name] = value
    card.data["widget"] = card.data.get("widget") or earlier.get("widget")
    repo.commit(files | {CARD: str(card_for_repo(str(card), repo.repo_id)).encode()}, MODEL_FILES)
    if demo is None:
        return url

    logger.info(f"Pushed to {url}")
    url, hardware = _create_space(demo, hardware)
    content = space_files([repo.repo_id], checkpoint, hardware=hardware, allow_training=allow_training)
    demo.commit(content, [name for name in demo.files if name.startswith("hf_textclf/")])
    if repo.is_private:
        logger.info(
            "The model is private: in the Space's settings, add a secret HF_TOKEN with a token that can read it."
        )
    return url


def _validate(card: ModelCard) -> None:
    """Only the Hub knows its licence ids."""
    with explaining_hub_errors("Cannot check the card"):
        try:
            card.validate()
        except ValueError as error:
            raise TextClfError(
                f"The Hub refuses the card, whose licence is {card.data.get('license')!r}. Nothing was uploaded. "
                f"Correct --license or the card's front matter. The Hub says: {' '.join(str(error).split())[:1500]}"
            ) from error


def _chosen_license(data: dict[str, Any], report: bytes) -> dict[str, Any]:
    """The fields of an earlier push's card, unless they only pass on the licence of its model's vectors."""
    inherited = "unknown"
    with suppress(ValueError, TypeError, AttributeError):
        inherited = inherited_license(Report.from_json(json.loads(report)).sources)
    is_chosen = data.get("license", inherited) != inherited
    return {name: value for name, value in data.items() if name.startswith("license") and is_chosen}


def _create_space(demo: Destination, hardware: str | None) -> tuple[str, str | None]:
    """Its address, and the hardware that it has."""
    is_new = demo.info is None
    for choice in [hardware] if hardware else [None, FREE_HARDWARE]:
        try:
            url = demo.create(space_sdk="gradio", space_hardware=choice)
        except TextClfError as error:
            if status_of(error) != 402:
                raise
            continue
        if choice != hardware:
            logger.info("The default hardware needs a paid plan, so the Space runs on ZeroGPU, which is free.")
        runtime = demo.info.runtime
        return url, (runtime and (runtime.requested_hardware or runtime.hardware)) or (choice if is_new else None)
    raise TextClfError(
        f"The model is pushed, but the Hub wants a paid plan for the Space. A free account can have a few on ZeroGPU "
        f"(--hardware {FREE_HARDWARE}): delete one that you no longer need, or subscribe, and push again. "
        f"Or run the page yourself: hf-textclf demo {demo.repo_id}"
    )


def _saved_card(checkpoint: Checkpoint) -> bytes | None:
    """With its edits. `Trainer` writes a card of its own, which may name local paths, so only ours is taken."""
    if checkpoint.folder and (digest := checkpoint.report.card_sha256):
        with suppress(OSError):
            if digest.encode() in model_file(checkpoint.folder, REPORT).read_bytes():  # else it was retrained since
                return model_file(checkpoint.folder, CARD).read_bytes()
    return None
