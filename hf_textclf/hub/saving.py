"""The files of a saved model."""

import hashlib
from pathlib import Path

from .. import models
from ..evaluation.confusion import confusion_svg
from ..runtime.checkpoint import CONFIG, REPORT, TOKENIZER, TOKENIZER_CONFIG, WEIGHTS, Checkpoint
from ..runtime.text_rules import PAD, UNKNOWN
from ..strings import to_json
from ..third_party import quiet
from .card import CONFUSION, model_card

CARD = "README.md"
_PADDED_TOKENS = 2048  # what padding="max_length" and truncation=True mean; without them a text is read whole
CODE_FILES = {path.name: path for path in Path(models.__file__).parent.glob("[a-z]*.py")}
# Everything that we write, and all that we ever upload.
MODEL_FILES = (CONFIG, WEIGHTS, TOKENIZER, TOKENIZER_CONFIG, REPORT, CARD, CONFUSION, *sorted(CODE_FILES))


def save_model(checkpoint: Checkpoint, folder: Path) -> None:
    """Write an ordinary transformers folder, with the code that loads it and a card."""
    import torch
    from tokenizers import Tokenizer
    from transformers import TokenizersBackend

    from ..models.tokenization_mecab import MecabWordTokenizer
    from ..runtime.torch_network import torch_model

    with quiet():
        # The state dict keeps the large tables at half precision; loading widens them to the config's float32.
        tensors = {name: torch.tensor(tensor) for name, tensor in checkpoint.tensors.items()}
        torch_model(checkpoint).save_pretrained(folder, state_dict=tensors)
        tokenizer = (MecabWordTokenizer if checkpoint.mecab else TokenizersBackend)(
            tokenizer_object=Tokenizer.from_str(checkpoint.tokenizer_json),
            pad_token=PAD,
            unk_token=UNKNOWN,
            split_special_tokens=True,
            model_max_length=min(checkpoint.config["max_length"], _PADDED_TOKENS),
            model_input_names=["input_ids", "attention_mask"],
        )
        tokenizer.save_pretrained(folder)
    (folder / WEIGHTS).chmod((folder / CONFIG).stat().st_mode)  # safetensors writes it for its owner alone
    # Ours has no added tokens, so that even bare `tokenizers` reads a literal "[PAD]" as text.
    (folder / TOKENIZER).write_bytes(checkpoint.tokenizer_json.encode())
    report, card = checkpoint.report or {}, model_card(checkpoint).encode()
    (folder / CARD).write_bytes(card)
    if "confusion" in report.get("scores", {}):
        (folder / CONFUSION).write_bytes(confusion_svg(report["scores"]).encode())
    report = report | {"card_sha256": hashlib.sha256(card).hexdigest()}
    (folder / REPORT).write_bytes(to_json(report).encode())
