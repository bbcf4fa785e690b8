"""Export to ONNX."""

import io
import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..spec.errors import TextClfError, import_extra
from ..storage.checkpoint import TOKENIZER
from ..support.files import StrPath, atomic_path, write_text
from ..support.log import logger
from ..support.third_party import quiet
from .classifier import TextClassifier, as_classifier
from .deciding import token_evidence
from .tokenizing import Tokens
from .torch_network import torch_model

_TOLERANCE = 0.002


class _WithDecisions(torch.nn.Module):
    """The model and all that follows it, so that whoever serves the file has nothing to get wrong."""

    def __init__(self, classifier: TextClassifier) -> None:
        super().__init__()
        self.model, self.labels = torch_model(classifier.checkpoint), classifier.checkpoint.labels
        self.evidence, self.max_length = torch.from_numpy(token_evidence(classifier.checkpoint)), classifier.max_length

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> tuple[Tensor, Tensor]:
        ids = torch.nn.functional.pad(input_ids * attention_mask, (0, 1))
        is_read = ((ids != 0) & ((ids != 0).long().cumsum(1) <= self.max_length)).float()
        lengths, (familiarity, legibility) = (
            is_read.sum(1),
            ((values[ids] * is_read).sum(1) for values in self.evidence),
        )
        is_strange = legibility < 0
        if self.labels.unfamiliar_below is not None:
            is_strange = is_strange | (familiarity < self.labels.unfamiliar_below * lengths)
        return self.labels.decide_in_torch(self.model(input_ids, attention_mask).logits, lengths == 0, is_strange)


def export_onnx(model: TextClassifier | StrPath, output_dir: StrPath) -> Path:
    """Write model.onnx, tokenizer.json and labels.json, after checking the export against the model.

    Inputs: `input_ids` and `attention_mask`, int64 (batch, length). Outputs: `probabilities`, (batch, labels), and
    `decisions`: a label id or -1 for "unsure", (batch,); from a multi-label model, 0 or 1 for each tag, or all -1.
    """
    import_extra("onnx", "onnx")
    onnxruntime = import_extra("onnxruntime", "onnx")
    classifier, folder = as_classifier(model), Path(output_dir).expanduser()
    files = {
        TOKENIZER: classifier.checkpoint.tokenizer_json,
        "labels.json": json.dumps(classifier.labels, ensure_ascii=False),
    }
    for name, text in files.items():
        if (
            (path := folder / name).exists()
            and not (folder / "model.onnx").exists()
            and path.read_bytes() != text.encode()
        ):
            raise TextClfError(f"{path} exists and would be overwritten. Choose another folder.")
    example, graph = torch.ones(2, 8, dtype=torch.long), io.BytesIO()
    with quiet():
        # The tracing exporter: torch.export would fix the length of an LSTM's input.
        torch.onnx.export(
            _WithDecisions(classifier).eval(),
            (example, example.clone()),
            graph,  # type: ignore[arg-type]
            input_names=["input_ids", "attention_mask"],
            output_names=["probabilities", "decisions"],
            dynamic_axes={name: {0: "batch", 1: "length"} for name in ("input_ids", "attention_mask")}
            | {name: {0: "batch"} for name in ("probabilities", "decisions")},
            opset_version=17,
            dynamo=False,
        )
    gap = _largest_gap(onnxruntime.InferenceSession(graph.getvalue(), providers=["CPUExecutionProvider"]), classifier)
    if not gap <= _TOLERANCE:
        raise TextClfError(f"The export's probabilities differ from the model's by {gap:.4f}, so it was not written.")
    with atomic_path(folder / "model.onnx") as scratch:
        scratch.write_bytes(graph.getvalue())
        for name, text in files.items():
            write_text(folder / name, text)
    logger.info(f"Wrote {folder / 'model.onnx'}. Its probabilities are within {gap:.1e} of the model's.")
    if classifier.checkpoint.mecab:
        logger.info(
            "This model reads MeCab words: pass each text through hf_textclf.models.segmentation.segment first."
        )
    return folder / "model.onnx"


def _largest_gap(session: Any, classifier: TextClassifier) -> float:
    """On batches of other sizes than the traced one, from empty texts to ones past the length limit."""
    rng, gap = np.random.default_rng(0), 0.0
    for lengths in ([0], [1], [0, 1, 2, 3, 7, 30], [5, min(classifier.max_length, 2048) + 3]):
        rows = [rng.integers(1, classifier.tokenizer.vocab_size, length) for length in lengths]
        ids = np.array([np.pad(row, (0, max(lengths) - len(row))) for row in rows])
        found, _ = session.run(None, {"input_ids": ids, "attention_mask": (ids != 0).astype(np.int64)})
        tokens = Tokens.from_rows([row[: classifier.max_length] for row in rows])
        gap = max(float(np.abs(found - classifier.score_tokens(tokens)[0]).max()), gap)
    return gap
