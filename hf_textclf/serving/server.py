"""Running the application under uvicorn."""

import socket
from contextlib import suppress

import uvicorn

from ..runtime.classifier import TextClassifier, as_classifier
from ..spec.errors import TextClfError
from ..support.files import StrPath
from ..support.log import logger
from .application import build_application

_GRACE_SECONDS = 25  # orchestrators kill after 30


def serve(model: TextClassifier | StrPath, *, host: str = "127.0.0.1", port: int = 8000) -> None:
    """Answer HTTP requests until SIGTERM or Ctrl-C, then finish those in flight. Port 0 takes a free one."""
    classifier = as_classifier(model)
    classifier(["warm up", "e\u0301"])  # a combining mark takes the other way through the tokenizer
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise TextClfError(f"Cannot listen on {host}, port {port} ({error}). Check --host and --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a reply's body waits 40 ms for its head
    config = uvicorn.Config(
        build_application(classifier),
        access_log=False,  # an address may hold a text
        log_level="warning",
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    address = f"[{host}]" if ":" in host else host
    with listener, suppress(KeyboardInterrupt):  # uvicorn raises the signal again once it has finished
        logger.info(f"Serving at http://{address}:{listener.getsockname()[1]} (Ctrl-C stops it).")
        uvicorn.Server(config).run([listener])
