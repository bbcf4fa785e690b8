"""The folder that training writes to: one run at a time, nothing of the user's touched, no half-written model."""

import hashlib
import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from safetensors import SafetensorError

from ..spec.errors import TextClfError, first_line
from ..support.files import flush_to_disk, write_text
from ..support.log import listed, logger
from .checkpoint import CARD, CONFIG, INCOMING, REPORT, Checkpoint, model_file
from .saving import MODEL_FILES, model_files
from .seen_rows import SEEN_ROWS

WORK, _STAGING = ".training", ".saving"
_TORCH_WRITE_FAILURE = re.compile("inline_container|iostream error|file write failed")  # it raises no OSError


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Hold `folder` for one run, after checking that saving will replace nothing but a model of ours."""
    if folder.exists() and not folder.is_dir():
        raise TextClfError(f"{folder} is a file. Give a folder to save the model in.")
    created = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / ".training.lock"
    try:
        lock = FileLock(path).acquire(blocking=False)
    except Timeout:
        raise TextClfError(f"Another training is writing to {folder}. Wait for it, or choose another folder.") from None
    try:
        with lock:
            try:
                _move_into_place(folder)
                if not _holds_model(folder) and (taken := [name for name in MODEL_FILES if (folder / name).exists()]):
                    raise TextClfError(
                        f"{folder} holds {listed(taken)}, but no hf-textclf model. Saving would overwrite them: "
                        "choose another folder."
                    )
                yield
            finally:
                with suppress(OSError):
                    path.unlink()
    finally:
        if created:
            with suppress(OSError):
                folder.rmdir()


@contextmanager
def workspace(folder: Path, fingerprint: str, *, resume: bool) -> Iterator[Path]:
    """A subfolder for checkpoints. It outlives a run that was cut short, for `--resume`."""
    work = folder / WORK
    marker = work / "fingerprint"
    if resume and not marker.exists():
        logger.info(f"{folder} holds no interrupted run, so training starts from the beginning.")
    elif resume and marker.read_text() != fingerprint:
        raise TextClfError(
            f"The interrupted run in {folder} had other data or options. Repeat its command, or drop --resume."
        )
    if not (resumed := resume and marker.exists()):
        shutil.rmtree(work, ignore_errors=True)
        write_text(marker, fingerprint)
    try:
        yield work
    except TextClfError:
        if not resumed:  # else the cause may pass, as a lost connection does, and the checkpoints are still good
            shutil.rmtree(work, ignore_errors=True)
        raise
    except KeyboardInterrupt:
        logger.info("To carry on from the last finished epoch, repeat the command with --resume.")
        raise
    except (OSError, SafetensorError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not _TORCH_WRITE_FAILURE.search(str(error)):
            raise
        raise TextClfError(
            f"Writing failed ({first_line(error)}). Any earlier model in {folder} is unchanged. Check the "
            "free space there and in the temporary folder, then repeat the command with --resume."
        ) from error
    shutil.rmtree(work, ignore_errors=True)


def install(checkpoint: Checkpoint, card_files: dict[str, bytes], folder: Path) -> None:
    """Save the model. One rename commits it; until its files have all moved, `model_file` finds them."""
    staging = folder / _STAGING
    files = model_files(checkpoint, card_files) | {SEEN_ROWS: checkpoint.seen.to_bytes(checkpoint.tensors)}
    shutil.rmtree(staging, ignore_errors=True)
    try:
        staging.mkdir(parents=True)
        for name, content in files.items():
            (staging / name).write_bytes(content)
            flush_to_disk(staging / name)
        _keep_edited_card(folder)
        staging.rename(folder / INCOMING)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    for name in set(MODEL_FILES) - set(files):
        (folder / name).unlink(missing_ok=True)
    _move_into_place(folder)


def _move_into_place(folder: Path) -> None:
    if (incoming := folder / INCOMING).is_dir():
        for path in sorted(incoming.iterdir()):
            path.replace(folder / path.name)
        incoming.rmdir()


def _holds_model(folder: Path) -> bool:
    for name, key in (
        (CONFIG, "ngram_buckets"),
        (REPORT, "card_sha256"),
    ):  # either, so a damaged model can be retrained
        with suppress(OSError):
            if f'"{key}"'.encode() in model_file(folder, name).read_bytes():
                return True
    return False


def _keep_edited_card(folder: Path) -> None:
    if not (card := folder / CARD).is_file():
        return
    digest = hashlib.sha256(card.read_bytes()).hexdigest()
    with suppress(OSError, ValueError, KeyError):
        if json.loads((folder / REPORT).read_bytes())["card_sha256"] == digest:
            return
    copy = shutil.copy2(card, folder / f"README.{digest[:8]}.md")
    logger.warning(f"The model card had been edited, so it is kept as {copy}.")
