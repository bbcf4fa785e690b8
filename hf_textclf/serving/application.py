"""The ASGI application: POST /predict and GET /health."""

import json
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from ..runtime.classifier import TextClassifier
from ..spec.limits import MAX_TEXT_CHARACTERS, text_too_long
from ..support.log import silenced
from ..support.strings import to_json

MAX_BYTES, MAX_TEXTS, MAX_SCORES = 20_000_000, 100_000, 1_000_000
_SHAPE = 'Send {"inputs": a text or a list of texts}.'


def build_application(classifier: TextClassifier) -> Starlette:
    # A request this short is answered sooner than another thread would wake.
    brief_bytes = 20_000 if classifier.checkpoint.network.kernel == "cnn" else 0

    def answered(body: bytes) -> Response:
        inputs, parameters = _parsed(body, len(classifier.labels))
        with silenced():
            return _json(classifier(inputs, **parameters))

    async def predict(request: Request) -> Response:
        body = await _body_of(request)
        return answered(body) if len(body) < brief_bytes else await run_in_threadpool(answered, body)

    async def health(_: Request) -> Response:
        return _json({"status": "ok", "labels": classifier.labels})

    async def refuse(_: Request, error: Any) -> Response:
        return _json({"error": error.detail}, error.status_code, error.headers)

    routes = [Route("/predict", predict, methods=["POST"]), Route("/health", health)]
    return Starlette(routes=routes, exception_handlers={HTTPException: refuse})


def _json(content: Any, status: int = 200, headers: Any = None) -> Response:
    return Response(to_json(content).encode(errors="backslashreplace"), status, headers, "application/json")


async def _body_of(request: Request) -> bytes:
    too_large = HTTPException(413, f"The limit is {MAX_BYTES:,} bytes a request. Send fewer texts at a time.")
    if int(request.headers.get("content-length", 0)) > MAX_BYTES:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BYTES:
                raise too_large
    except ClientDisconnect:
        raise HTTPException(400, "The request broke off.") from None
    return bytes(body)


def _parsed(body: bytes, labels: int) -> tuple[Any, dict[str, Any]]:
    try:
        content = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, f"The body is not JSON in UTF-8 ({error}). {_SHAPE}") from None
    if not isinstance(content, dict) or not isinstance(inputs := content.get("inputs"), str | list):
        raise HTTPException(422, _SHAPE)
    texts, parameters = [inputs] if isinstance(inputs, str) else inputs, content.get("parameters") or {}
    if unknown := content.keys() - {"inputs", "parameters", "options"}:  # Hub clients send `options`, on caching
        raise HTTPException(422, f'There is no field {min(unknown)[:60]!r}. Put top_k under "parameters".')
    if not isinstance(parameters, dict) or parameters.keys() - {"top_k"}:
        raise HTTPException(422, 'The only one of the "parameters" is top_k.')
    if (top_k := parameters.get("top_k", 1)) is not None and (type(top_k) is not int or top_k < 1):
        raise HTTPException(422, "top_k must be a whole number from 1, or null for every label.")
    if len(texts) > (most := min(MAX_TEXTS, MAX_SCORES // min(top_k or labels, labels))):
        raise HTTPException(413, f"The limit is {most:,} texts a request. Send fewer at a time.")
    for number, text in enumerate(texts, 1):
        if not isinstance(text, str):
            raise HTTPException(422, f"Input {number} is not a string. {_SHAPE}")
        if len(text) > MAX_TEXT_CHARACTERS:
            raise HTTPException(413, str(text_too_long(f"Text {number}", len(text))))
    return inputs, parameters
