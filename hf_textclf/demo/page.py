"""The Gradio page."""

import tempfile
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr

from ..runtime.classifier import TextClassifier
from ..spec.errors import TextClfError
from . import rendering, serving
from .words import ENGLISH, MAX_CHARACTERS, MINUTES_KEPT, words_for


def build_page(models: Mapping[str, TextClassifier], examples: Sequence[str]) -> gr.Blocks:
    """The page speaks the language that the browser asks for. Its endpoints are /predict and /label_sheet."""

    def spoken(request: gr.Request) -> dict[str, str]:
        return words_for(request.headers.get("accept-language", ""))

    def answers(text: Any, words: Mapping[str, str]) -> list[dict[str, Any]]:
        if not isinstance(text, str) or len(text) > MAX_CHARACTERS:
            raise gr.Error(words["too_long"], print_exception=False)
        return [serving.answer(name, model, text) for name, model in models.items()]

    def predict(text: str) -> list[dict[str, Any]]:
        """Classify one text: for each model its label, score, probabilities and weighted spans."""
        return answers(text, ENGLISH)

    def show(text: str, request: gr.Request) -> str:
        words = spoken(request)
        return rendering.answer_cards(text, answers(text, words), words)

    def label_sheet(file: str | None, model: str, column: str, request: gr.Request) -> Any:
        """Add a label and a score to every row of a file."""
        if not file:
            raise gr.Error(spoken(request)["no_file"], print_exception=False)
        try:
            with tempfile.TemporaryDirectory() as folder:
                labelled = serving.label_upload(models[model], Path(file), column or "", Path(folder))
                return download.move_resource_to_block_cache(labelled)
        except TextClfError as error:
            message = str(error).replace(file, Path(file).name).replace("--text-column", "the column box")
            raise gr.Error(escape(message), print_exception=False) from None

    def translated(request: gr.Request) -> dict[Any, Any]:
        words = spoken(request)
        return {
            top: rendering.heading(words),
            limits: rendering.note(words["sheet_limits"]),
            scores: rendering.score_cards(models, words),
            text: gr.update(label=words["text"], placeholder=words["placeholder"]),
            **{part: gr.update(value=words[key]) for part, key in buttons.items()},
            **{part: gr.update(label=words[key]) for part, key in labelled_parts.items()},
        }

    with gr.Blocks(title="hf-textclf", analytics_enabled=False, delete_cache=(30, 60 * MINUTES_KEPT)) as page:
        top = gr.HTML(rendering.heading(ENGLISH), padding=False)
        with gr.Tab(ENGLISH["try"]) as try_tab:
            text = gr.Textbox(label=ENGLISH["text"], lines=3, max_length=MAX_CHARACTERS, elem_id="text")
            classify = gr.Button(ENGLISH["classify"], variant="primary", elem_id="classify")
            cards = gr.HTML(elem_id="answers", padding=False)
            offered = gr.Dataset(
                components=[text],
                samples=[[example] for example in examples],
                visible=bool(examples),
                elem_id="examples",
            )
        with gr.Tab(ENGLISH["sheet"]) as sheet_tab:
            upload = gr.File(label=ENGLISH["upload"], file_types=serving.UPLOAD_SUFFIXES, elem_id="upload", height=170)
            with gr.Row():
                choice = gr.Dropdown(
                    list(models), value=next(iter(models)), label=ENGLISH["model"], visible=len(models) > 1
                )
                column = gr.Textbox("", label=ENGLISH["column"], max_lines=1)
            run = gr.Button(ENGLISH["label_sheet"], variant="primary", elem_id="label-sheet")
            download = gr.File(label=ENGLISH["download"], interactive=False, elem_id="download")
            limits = gr.HTML(padding=False)
        with gr.Tab(ENGLISH["scores"]) as scores_tab:
            scores = gr.HTML(elem_id="scores", padding=False)

        buttons = {classify: "classify", run: "label_sheet"}
        labelled_parts = {try_tab: "try", sheet_tab: "sheet", scores_tab: "scores", offered: "examples"}
        labelled_parts |= {upload: "upload", choice: "model", column: "column", download: "download"}
        private: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden"}
        gr.on([classify.click, text.submit], show, text, cards, **private)
        offered.click(lambda row: row[0], offered, text, **private).then(show, text, cards, **private)
        run.click(label_sheet, [upload, choice, column], download, api_name="label_sheet", concurrency_limit=2)
        gr.api(predict, api_name="predict")
        page.load(translated, None, [top, limits, scores, text, *buttons, *labelled_parts], **private)
    return page.queue(max_size=200, default_concurrency_limit=8)
