"""Starting the demo."""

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
from .page import build_page
from .words import MAX_MEGABYTES

SAMPLES = Path(__file__).with_name("samples")
_SAMPLE_EXAMPLES = (
    "注文した荷物が一週間たっても届きません",
    "パスワードを忘れてログインできません",
    "I was charged twice this month",
    "The shoes are too small, can I send them back?",
)


def launch_demo(
    *models: TextClassifier | StrPath, port: int | None = None, examples: Sequence[str] = (), block: bool = True
) -> gr.Blocks:
    """Serve the page for these models, or for a CNN and an LSTM trained on the bundled sample.

    It listens on loopback, unless GRADIO_SERVER_NAME says otherwise, as it does in a Space.
    """
    named: dict[str, TextClassifier] = {}
    for classifier in map(as_classifier, models):
        name = Path(classifier.checkpoint.name).resolve().name
        named[f"{name} ({len(named) + 1})" if name in named else name] = classifier
    offered = examples or [text for classifier in named.values() for text in _card_examples(classifier)]
    if not named:
        named, offered = _train_on_sample(), examples or _SAMPLE_EXAMPLES
    for classifier in named.values():
        classifier.explain("warm up")  # so that the first visitor's time is not the compiler's
    page = build_page(named, list(dict.fromkeys(offered)))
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


def _train_on_sample() -> dict[str, TextClassifier]:
    from ..studies.running import train

    logger.info("No model was given, so a CNN and an LSTM are being trained on the bundled sample.")
    japanese, english = ((SAMPLES / f"support_{language}.csv").read_text("utf-8") for language in ("ja", "en"))
    with tempfile.TemporaryDirectory() as folder, silenced(results):
        data = Path(folder, "support.csv")
        data.write_text(japanese + english.partition("\n")[2], "utf-8")

        def trained(embeddings: str) -> dict[str, TextClassifier]:
            # One split, because a visitor is waiting.
            options: dict[str, Any] = {"embeddings": embeddings, "target_precision": 0.9, "validation_folds": 1}
            return {
                name.upper(): train(data, Path(folder, name), architecture=name, **options) for name in ("cnn", "lstm")
            }

        try:
            return trained("auto")
        except TextClfError as error:
            logger.warning(f"{error} Doing that now; the answers will be less accurate.")
            return trained("none")
