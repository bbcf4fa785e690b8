"""Speaking each visitor's language: Japanese if the browser asks for it, and otherwise English."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, TypeVar

import gradio as gr

from ..spec.language import speaking, translated

Part = TypeVar("Part")
# For events that are no part of the API. Outside the queue, they wait for nobody's sheet.
AT_ONCE: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden", "queue": False}


def speaking_to(request: gr.Request) -> AbstractContextManager[None]:
    return speaking("ja" if request.headers.get("accept-language", "").lower().startswith("ja") else "en")


class Wording:
    """The parts of a page that have words, to be worded again for each visitor as the page loads."""

    def __init__(self) -> None:
        self._updates: dict[Any, Callable[[], Any]] = {}

    def __call__(self, part: Part, *fields: str) -> Part:
        """`fields`, or else the label, were given in English."""
        english = {name: getattr(part, name) for name in fields or ["label"]}
        self._updates[part] = lambda: gr.update() | {name: translated(text) for name, text in english.items()}
        return part

    def html(self, render: Callable[[], str], name: str) -> None:
        with speaking("en"):
            self._updates[gr.HTML(render(), elem_id=name, padding=False)] = render

    def on_load(self, page: gr.Blocks) -> None:
        def worded(request: gr.Request) -> list[Any]:
            with speaking_to(request):
                return [update() for update in self._updates.values()]

        page.load(worded, None, list(self._updates), **AT_ONCE)
