"""Starting the demo."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import gradio as gr
from huggingface_hub import ModelCard

from ..runtime.classifier import TextClassifier, as_classifier
from ..spec.errors import TextClfError
from ..support.files import StrPath
from ..support.log import logger, results, silenced
from ..tables.cells import text_group
from .page import build_page
from .sheet_tab import SheetSettings
from .texts import answer, best_examples
from .uploads import MAX_MEGABYTES

SAMPLES = Path(__file__).with_name("samples")
_MINUTES_KEPT, _MINUTES_KEPT_LOCALLY = 5, 60


def launch_demo(
    *models: TextClassifier | StrPath,
    port: int | None = None,
    examples: Sequence[str] = (),
    allow_training: bool | None = None,
    block: bool = True,
) -> gr.Blocks:
    """Serve the page for these models, or for a CNN and an LSTM trained on the bundled sample.

    It listens on loopback, unless GRADIO_SERVER_NAME says otherwise, as it does in a Space. Then visitors can train on
    their own sheets only with `allow_training`.
    """
    is_space = "SPACE_ID" in os.environ
    is_local = not is_space and os.environ.get("GRADIO_SERVER_NAME", "localhost") in ("localhost", "127.0.0.1", "[::1]")
    # ZeroGPU shows a GPU that only its own functions may use.
    training: dict[str, Any] = {"cpu": True} if is_space else {}
    named: dict[str, TextClassifier] = {}
    for classifier in map(as_classifier, models):
        name = Path(classifier.checkpoint.name).resolve().name
        named[f"{name} ({len(named) + 1})" if name in named else name] = classifier
    named = named or _train_on_sample(training)
    offered = examples or [text for model in named.values() for text in _card_examples(model)]
    offered = offered or _bundled_examples(next(iter(named.values())))
    for name, model in named.items():
        answer(name, model, "warm up")  # so that the first visitor's time is not the compiler's
    minutes = _MINUTES_KEPT_LOCALLY if is_local else _MINUTES_KEPT
    settings = SheetSettings(minutes, is_local if allow_training is None else allow_training, training)
    page = build_page(named, list(dict.fromkeys(offered)), settings)
    fonts: Any = ["system-ui", "Hiragino Sans", "Yu Gothic", "Noto Sans CJK JP", "sans-serif"]  # none from the web
    try:
        _, url, _ = page.launch(
            server_port=port,
            theme=gr.themes.Default(primary_hue="blue", font=fonts, font_mono=["ui-monospace", "monospace"]),
            css_paths=Path(__file__).with_name("page.css"),
            max_file_size=f"{MAX_MEGABYTES}mb",
            footer_links=["api"],
            run_history=False,
            enable_monitoring=False,
            ssr_mode=False,
            quiet=True,
            prevent_thread_lock=True,
        )
    except OSError as error:
        raise TextClfError(f"Cannot listen on port {port or 7860}. Choose another with --port.") from error
    logger.info(f"The demo is at {url} (Ctrl-C stops it).")
    if block:
        page.block_thread()
    return page


def _card_examples(classifier: TextClassifier) -> list[str]:
    with suppress(OSError, ValueError, KeyError, TypeError):  # the card is optional, and the user's to edit
        card = ModelCard(Path(classifier.folder or "\0", "README.md").read_text("utf-8"))
        return [str(entry["text"]) for entry in card.data["widget"]]
    return []


def _bundled_examples(model: TextClassifier) -> list[str]:
    texts, seen = (SAMPLES / "examples.txt").read_text("utf-8").splitlines(), model.checkpoint.seen.groups
    return best_examples(model, [text for text in texts if text_group(text) not in seen])


def _train_on_sample(training: dict[str, Any]) -> dict[str, TextClassifier]:
    from ..studies.running import train

    logger.info("No model was given, so a CNN and an LSTM are being trained on the bundled sample.")
    japanese, english = ((SAMPLES / f"support_{language}.csv").read_text("utf-8") for language in ("ja", "en"))
    with tempfile.TemporaryDirectory() as folder, silenced(results):
        data = Path(folder, "support.csv")
        data.write_text(japanese + english.partition("\n")[2], "utf-8")

        def trained(embeddings: str) -> dict[str, TextClassifier]:
            # One split, because a visitor is waiting.
            options: dict[str, Any] = training | {
                "embeddings": embeddings,
                "target_precision": 0.9,
                "validation_folds": 1,
            }
            return {
                name.upper(): train(data, Path(folder, name), architecture=name, **options) for name in ("cnn", "lstm")
            }

        try:
            return trained("auto")
        except TextClfError as error:
            logger.warning(f"{error} Doing that now; the answers will be less accurate.")
            training["embeddings"] = "none"  # a visitor's sheet would meet the same
            return trained("none")
