"""The Gradio page."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import gradio as gr

from ..runtime.classifier import TextClassifier
from ..spec.errors import TextClfError
from ..spec.language import translated
from .rendering import parts
from .sheet_tab import SheetSettings, add_sheet_tab
from .texts import answer
from .visitors import AT_ONCE, Wording, speaking_to


def build_page(models: Mapping[str, TextClassifier], examples: Sequence[str], settings: SheetSettings) -> gr.Blocks:
    """Its endpoints are /predict and /label_sheet."""
    worded = Wording()
    with gr.Blocks(title="hf-textclf", analytics_enabled=False, delete_cache=(30, 60 * settings.minutes_kept)) as page:
        worded.html(lambda: parts.heading(models), "top")
        with worded(gr.Tab("Try a text")):
            _add_text_tab(models, examples, worded)
        with worded(gr.Tab("Label a sheet")):
            add_sheet_tab(models, settings, worded)
        with worded(gr.Tab("Scores")):
            worded.html(lambda: parts.score_cards(models), "scores")
        worded.on_load(page)
    return page.queue(max_size=200, default_concurrency_limit=8)


def _add_text_tab(models: Mapping[str, TextClassifier], examples: Sequence[str], worded: Wording) -> None:
    def answers(text: str) -> list[dict[str, Any]]:
        return [answer(name, model, text) for name, model in models.items()]

    def predict(text: str) -> list[dict[str, Any]]:
        """Classify one text: for each model its label, score, probabilities and weighted spans."""
        try:
            return answers(text)
        except TextClfError as error:
            raise gr.Error(escape(str(error)), print_exception=False) from None

    def show(text: str, request: gr.Request) -> Any:
        with speaking_to(request):
            try:
                return parts.answer_cards(text, answers(text)) if text and text.strip() else ""
            except TextClfError as error:
                return parts.notices([translated(str(error))])

    box = gr.Textbox(label="Text", placeholder="Type or paste a text", lines=2, max_lines=8, elem_id="text")
    worded(box, "label", "placeholder")
    with gr.Row(elem_id="examples"):
        for example in examples:
            button = gr.Button(example, size="sm", scale=0, min_width=0)
            button.click(None, button, box, js="example => example")
    cards = gr.HTML(elem_id="answers", padding=False)
    box.change(show, box, cards, trigger_mode="always_last", **AT_ONCE).failure(None, None, cards, js="() => ''")
    gr.api(predict, api_name="predict")
