"""The part of the page that takes a sheet and gives it back labelled."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr

from ..runtime.classifier import TextClassifier
from ..spec.errors import TextClfError
from ..spec.language import translated
from ..spec.read_options import ReadOptions
from ..support.log import Listener, heard_by, silenced
from . import uploads
from .rendering import parts
from .visitors import AT_ONCE, Wording, speaking_to

_FOUND = -1  # in place of the header's row
_LEARN = "/"  # in place of a model's name
_PRIVATE: dict[str, Any] = {"api_visibility": "private"}


@dataclass(frozen=True)
class SheetSettings:
    minutes_kept: int
    allows_training: bool
    training: dict[str, Any] = field(default_factory=dict)  # options of `fill`


def add_sheet_tab(models: Mapping[str, TextClassifier], settings: SheetSettings, worded: Wording) -> None:
    first, ways = next(iter(models)), [*models, *[_LEARN] * settings.allows_training]
    upload = worded(
        gr.File(label="Excel, CSV, JSON or text", file_types=uploads.SUFFIXES, elem_id="upload", height=150)
    )
    preview = gr.HTML(elem_id="preview", padding=False)
    with gr.Column(visible=False) as choices:
        with gr.Row():
            sheet = worded(gr.Dropdown(label="Sheet", filterable=False, elem_id="sheet"))
            header = worded(gr.Dropdown(label="Row with the column names", filterable=False, elem_id="header"))
        texts = worded(gr.Dropdown(label="Column with the texts", multiselect=True, elem_id="texts"))
        labels = gr.Dropdown(label="Column with the labels", multiselect=True, elem_id="labels")
        labels.info = "Its blank cells are filled. With none chosen, new columns are added."
        worded(labels, "label", "info")
        way = worded(gr.Radio(ways, value=first, label="Model", visible=len(ways) > 1, elem_id="way"))
        run = worded(gr.Button("Add labels", variant="primary", elem_id="label-sheet"), "value")
    download = worded(gr.File(label="Your sheet with labels", interactive=False, visible=False, elem_id="download"))
    result, expiry = gr.HTML(elem_id="result", padding=False), gr.Timer(60 * settings.minutes_kept, active=False)
    worded.html(lambda: _limits(settings), "limits")
    outcome = [result, download, expiry]

    def showing(html: str = "", file: str | None = None) -> list[Any]:
        return [html, gr.update(value=file, visible=bool(file)), gr.update(active=bool(file))]

    def glance(file: str | None, sheet_name: str | None, header_row: int, request: gr.Request) -> dict[Any, Any]:
        if not file:
            return {preview: "", choices: gr.update(visible=False)}
        with speaking_to(request), silenced():
            found = uploads.glance(Path(file), models[first], sheet_name, _row(header_row))
            rows = [(translated("Automatic"), _FOUND), (translated("There is none"), 0), *range(1, 61)]
            named = [(translated("Learn from my labels") if name == _LEARN else name, name) for name in ways]
            learns = found.has_own_labels and settings.allows_training
            return {
                preview: parts.preview(found),
                choices: gr.update(visible=True),
                sheet: gr.update(choices=found.sheets, value=found.sheet, visible=len(found.sheets) > 1),
                header: gr.update(choices=rows, value=header_row),
                texts: gr.update(choices=found.columns, value=found.text_columns),
                labels: gr.update(
                    choices=found.columns, value=found.label_columns * (learns or not found.has_own_labels)
                ),
                way: gr.update(choices=named, value=_LEARN if learns else first),
            }

    def glance_afresh(file: str | None, request: gr.Request) -> dict[Any, Any]:
        return glance(file, None, _FOUND, request)

    def label(request: gr.Request, progress: gr.Progress = gr.Progress(), *chosen: Any) -> list[Any]:  # noqa: B008
        file, sheet_name, header_row, text_columns, label_columns, name = chosen
        reading = ReadOptions(
            sheet=sheet_name, header_row=_row(header_row), text_column=text_columns, label_column=label_columns
        )
        warnings: list[str] = []
        listener = Listener(warnings.append, lambda doing, done, total: progress((done, total), doing, unit=""))
        with speaking_to(request), _own_copy(file) as path, heard_by(listener):
            progress(0, translated("Starting"))
            try:
                output, sections = uploads.label(
                    path, None if name == _LEARN else models[name], reading, **settings.training
                )
            except TextClfError as error:
                return showing(parts.notices([uploads.for_visitor(str(error), path)]))
            # Blank labels are what the visitor came with.
            notices = [uploads.for_visitor(warning, path) for warning in warnings if "with no label" not in warning]
            return showing(parts.result(notices, sections), download.move_resource_to_block_cache(output))

    def label_sheet(file: str | None, model: str, column: str) -> Any:
        """Add a label and a score to every row of a file."""
        with _own_copy(file) as path, silenced():
            try:
                output, _ = uploads.label(path, models[model], ReadOptions(text_column=(column or "").strip() or None))
            except TextClfError as error:
                raise gr.Error(escape(uploads.for_visitor(str(error), path)), print_exception=False) from None
            return download.move_resource_to_block_cache(output)

    turns: dict[str, Any] = {"concurrency_id": "sheets", "concurrency_limit": 2}
    running = run.click(lambda: showing('<div class="waiting"></div>'), None, outcome, **AT_ONCE).then(
        label, [upload, sheet, header, texts, labels, way], outcome, show_progress_on=result, **turns, **_PRIVATE
    )
    gr.on([upload.change, sheet.input, header.input], lambda: showing(), None, outcome, cancels=running, **AT_ONCE)
    expiry.tick(lambda: showing(), None, outcome, **AT_ONCE)
    previewing: dict[str, Any] = _PRIVATE | {"trigger_mode": "always_last", "show_progress_on": preview}
    previewing["outputs"] = [preview, choices, sheet, header, texts, labels, way]
    upload.change(glance_afresh, upload, **previewing)
    gr.on([sheet.input, header.input], glance, [upload, sheet, header], **previewing)
    with gr.Column(visible=False):
        arguments = [upload, gr.Dropdown(list(models), value=first), gr.Textbox("")]
        gr.Button().click(label_sheet, arguments, download, api_name="label_sheet", **turns)


def _row(chosen: int | None) -> int | None:
    return None if chosen == _FOUND else chosen


def _limits(settings: SheetSettings) -> Any:
    words = translated("Up to {} rows and {} MB. Files are deleted after {} minutes.")
    return parts.note(words.format(f"{uploads.MAX_ROWS:,}", uploads.MAX_MEGABYTES, settings.minutes_kept))


@contextmanager
def _own_copy(file: str | None) -> Iterator[Path]:
    """The upload may expire while the job runs. If it has already, the copy is missing too."""
    with tempfile.TemporaryDirectory(prefix="hf-textclf-") as folder:
        path = Path(folder, Path(file or "none").name)
        with suppress(FileNotFoundError):
            shutil.copyfile(file or "", path)
        yield path
