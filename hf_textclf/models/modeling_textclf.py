"""Small CNN and LSTM text classifiers as transformers models."""

import shutil
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification, PreTrainedModel, initialization
from transformers.modeling_outputs import SequenceClassifierOutput

from .configuration_textclf import TextClassifierConfig, TextCnnConfig, TextCnnLstmConfig, TextLstmConfig
from .layers import Encoder, NgramScores
from .sequences import pack_left
from .specification import EMPTY_TAG_LOGIT

_UNKNOWN_ID = 1
_TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json", "tokenization_mecab.py", "segmentation.py")


class TextClassifierModel(PreTrainedModel):
    """Encoders for tokens and, optionally, their characters; a linear head; optionally the n-gram path beside them."""

    base_model_prefix = "model"  # left empty, the loader mistakes some keys for others
    config: Any
    token_chars: Tensor

    def __init__(self, config: TextClassifierConfig) -> None:
        super().__init__(config)
        labels = self.config.num_labels
        self.tokens = Encoder(config, config.vocab_size, config.embedding_size)
        size = self.tokens.output_size
        if config.char_vocab_size:
            self.chars = Encoder(config, config.char_vocab_size, config.char_embedding_size)
            spellings = torch.zeros(config.vocab_size, config.max_token_chars, dtype=torch.int32)
            self.register_buffer("token_chars", spellings)
            size += self.chars.output_size
        if config.dense_size:
            self.dense = nn.Linear(size, config.dense_size)
        self.dropout = nn.Dropout(config.dropout)
        self.classifier = nn.Linear(config.dense_size or size, labels)
        if config.ngram_buckets:
            self.ngrams = NgramScores(config.vocab_size, config.ngram_buckets, labels)
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        # torch's own initial values, in place of the transformer-scaled ones. transformers makes these calls
        # skip the tensors that it has loaded.
        if isinstance(module, nn.Embedding):
            vectors = torch.randn_like(module.weight) / 4
            vectors[0] = 0
            initialization.copy_(module.weight, vectors)
        elif isinstance(module, nn.Linear | nn.Conv1d | nn.LSTM):
            module.reset_parameters()
        if isinstance(module, nn.LSTM):  # start by remembering: a bias of 1 on the forget gate, the second of four
            gates = torch.arange(4).repeat_interleave(module.hidden_size)
            initialization.copy_(module.get_parameter("bias_hh_l0"), gates == 1)
        for buffer in module.buffers(recurse=False):
            nn.init.zeros_(buffer)

    def save_pretrained(self, save_directory: Any, *args: Any, **kwargs: Any) -> Any:
        """The weights mean nothing without their vocabulary, so a model from a folder takes its tokenizer along."""
        saved = super().save_pretrained(save_directory, *args, **kwargs)
        if self.name_or_path and not Path(save_directory, "tokenizer.json").exists():
            for name in _TOKENIZER_FILES:
                if (source := Path(self.name_or_path, name)).is_file():
                    shutil.copyfile(source, Path(save_directory, name))
        return saved

    def get_input_embeddings(self) -> nn.Module:
        return self.tokens.embedding

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        token_type_ids: Tensor | None = None,
    ) -> SequenceClassifierOutput:
        """input_ids and attention_mask are (batch, length), padded on either side, of any length.

        labels are ids, (batch,), or else probabilities or tags, (batch, num_labels). token_type_ids, which
        BERT's tokenizers give, are ignored.
        """
        config, ids = self.config, input_ids.long()
        keep = ids != 0 if attention_mask is None else (ids != 0) & (attention_mask != 0)
        ids = pack_left(ids, keep, config.max_length)
        features = self.tokens(self._drop_tokens(ids))
        if config.char_vocab_size:
            chars = self.token_chars[ids].flatten(1).long()
            chars = pack_left(chars, chars != 0, config.max_length * config.max_token_chars)
            longest = (chars != 0).sum(1).max().clamp(min=1)
            features = torch.cat([features, self.chars(self._drop_tokens(chars[:, :longest]))], 1)
        if config.dense_size:
            features = self.dense(features)
            features = features.tanh() if config.dense_activation == "tanh" else features.relu()
        logits = self.classifier(self.dropout(features))
        if config.ngram_buckets:
            logits = logits + self.ngrams(ids)
        logits = logits.masked_fill(ids[:, :1] == 0, EMPTY_TAG_LOGIT if config.label_kind == "multi" else 0.0)
        loss = None if labels is None else self._loss(logits, labels)
        return SequenceClassifierOutput(loss=loss, logits=logits)

    def _drop_tokens(self, ids: Tensor) -> Tensor:
        if not (self.training and self.config.token_dropout):
            return ids
        dropped = torch.rand(ids.shape, device=ids.device) < self.config.token_dropout
        return ids.masked_fill(dropped & (ids != 0), _UNKNOWN_ID)

    def _loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        config = self.config
        weights = None if config.class_weights is None else logits.new_tensor(config.class_weights)
        if config.label_kind == "multi":
            losses = F.binary_cross_entropy_with_logits(logits, labels.float(), pos_weight=weights, reduction="none")
            return losses.sum(1).mean()
        loss = F.cross_entropy(logits, labels, weight=weights)
        if config.label_kind == "ordered" and config.ordinal_loss:
            # The ranked probability score: a miss costs more the further off it is.
            truth = labels if labels.dim() == 2 else F.one_hot(labels, config.num_labels)
            grades = torch.tensor([_grade(config.id2label[i], i) for i in range(config.num_labels)])
            gaps = (logits.softmax(1) - truth)[:, grades.argsort()].cumsum(1)
            loss = loss + gaps.square().sum(1).mean()
        return loss


def _grade(name: str, index: int) -> float:
    try:
        return float(name)
    except ValueError:
        return index


class TextCnnForSequenceClassification(TextClassifierModel):
    config_class = TextCnnConfig


class TextLstmForSequenceClassification(TextClassifierModel):
    config_class = TextLstmConfig


class TextCnnLstmForSequenceClassification(TextClassifierModel):
    config_class = TextCnnLstmConfig


for _model_class in TextClassifierModel.__subclasses__():
    AutoModelForSequenceClassification.register(_model_class.config_class, _model_class, exist_ok=True)
    _model_class.register_for_auto_class("AutoModelForSequenceClassification")
