"""Keeping the libraries' own chatter away from users, for as long as we call them."""

import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_LOGGERS = ("transformers", "datasets", "accelerate", "huggingface_hub", "torch.onnx", "matplotlib")


@contextmanager
def quiet() -> Iterator[None]:
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        for logger in map(logging.getLogger, _LOGGERS):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.ERROR)
        if "transformers" in sys.modules:
            from transformers.utils import logging as switches

            # The hook leaves the Hub client's download bars alone, which the on/off switch does not.
            previous = switches.set_tqdm_hook(lambda make, args, options: make(*args, **{**options, "disable": True}))
            stack.callback(switches.set_tqdm_hook, previous)
        yield
