"""The tokenizer of models that read MeCab words. All others need only tokenizer.json."""

from typing import Any

from transformers import PreTrainedTokenizerFast

from .segmentation import segment


class MecabWordTokenizer(PreTrainedTokenizerFast):
    """Cuts text into words with MeCab, then hands it to tokenizer.json."""

    def __call__(self, text: Any = None, *args: Any, **kwargs: Any) -> Any:
        return super().__call__(_segmented(text), *args, **kwargs)

    def encode(self, text: Any, *args: Any, **kwargs: Any) -> list[int]:
        return super().encode(_segmented(text), *args, **kwargs)

    def tokenize(self, text: str, *args: Any, **kwargs: Any) -> list[str]:
        return super().tokenize(segment(text), *args, **kwargs)


def _segmented(text: Any) -> Any:
    if isinstance(text, str):
        return segment(text)
    return None if text is None else [_segmented(item) for item in text]


MecabWordTokenizer.register_for_auto_class()
