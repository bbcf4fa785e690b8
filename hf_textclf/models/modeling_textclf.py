"""Small CNN and LSTM text classifiers as transformers models."""

import shutil
from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from transformers import AutoModel, AutoModelForSequenceClassification, PreTrainedModel
from transformers.modeling_outputs import BaseModelOutputWithPooling, SequenceClassifierOutput

# Every sibling is imported here: from a local folder, transformers 5.0 to 5.5 copy only the direct imports.
from .configuration_textclf import TextCnnConfig, TextCnnLstmConfig, TextLstmConfig
from .convolution import ConvolutionStack  # noqa: F401
from .layers import Encoder, NgramScores, TokenEvidence
from .losses import loss_of
from .sequences import pack_left, take_steps
from .specification import EMPTY_TAG_LOGIT

_UNKNOWN_ID = 1
_TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json", "tokenization_mecab.py", "segmentation.py")


class TextModel(PreTrainedModel):
    """Encoders for tokens and, optionally, their characters; optionally a dense layer. One vector for each text."""

    # No attribute has this name, so the tensors are named alike with and without a head. Left empty, the loader
    # would mistake some of them for others.
    base_model_prefix = "model"
    _keys_to_ignore_on_load_unexpected: Any = [r"^classifier\.", r"^ngrams\.", r"^evidence\."]  # noqa: RUF012
    encoder_class: ClassVar[type[Encoder]] = Encoder
    config: Any
    token_chars: Tensor

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        self.tokens = self.encoder_class(config, config.vocab_size, config.embedding_size)
        size = self.tokens.output_size
        if config.char_vocab_size:
            self.chars = self.encoder_class(config, config.char_vocab_size, config.char_embedding_size)
            spellings = torch.zeros(config.vocab_size, config.max_token_chars, dtype=torch.int32)
            self.register_buffer("token_chars", spellings)
            size += self.chars.output_size
        if config.dense_size:
            self.dense = nn.Linear(size, config.dense_size)
        self._add_head(config.dense_size or size)
        self.post_init()

    def _add_head(self, size: int) -> None:
        pass

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        """torch's own initial values, in place of the transformer-scaled ones. Loaded tensors are left alone."""

        def is_fresh(tensor: Tensor) -> bool:
            return not getattr(tensor, "_is_hf_initialized", False)

        if isinstance(module, nn.Embedding) and is_fresh(module.weight):
            module.weight.copy_(torch.randn_like(module.weight) / 4)[0] = 0
        elif isinstance(module, nn.Linear | nn.Conv1d | nn.RNNBase):
            module.reset_parameters()
        if isinstance(module, nn.LSTM) and is_fresh(bias := module.get_parameter("bias_hh_l0")):
            bias.zero_().view(4, -1)[1] = 1  # start by remembering: the forget gate is the second of four
        if any(map(is_fresh, module.buffers(recurse=False))):  # the n-gram path's two belong together
            for buffer in module.buffers(recurse=False):
                buffer.zero_()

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

    def set_input_embeddings(self, value: nn.Module) -> None:
        self.tokens.embedding = value

    def resize_token_embeddings(self, *args: Any, **kwargs: Any) -> Any:
        """Also resizes the other tables with a row for each token. A new token's rows there are zeros."""
        if not self.config.embedding_size:
            raise ValueError("A one-hot model has no embeddings to resize.")
        before, embeddings = self.config.vocab_size, super().resize_token_embeddings(*args, **kwargs)
        after = self.config.vocab_size

        def resized(table: Tensor) -> Tensor:
            added = table.new_zeros(max(0, after - before), *table.shape[1:])
            return torch.cat([table[: min(before, after)], added, table[before:]])

        for module in (self, *self.children()):  # spellings, the n-gram path and the evidence
            for name, table in list(module.named_buffers(recurse=False)):
                setattr(module, name, resized(table))
        return embeddings

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        output_attentions: bool | None = None,
        output_hidden_states: bool | None = None,
        return_dict: bool | None = None,
    ) -> Any:
        """`last_hidden_state` has a state for each input token, and `pooler_output` is what a classifier reads.

        input_ids and attention_mask are (batch, length), padded on either side, of any length. token_type_ids and
        output_attentions, which code written for BERT passes, are ignored.
        """
        features, _, states = self.features(input_ids, attention_mask, inputs_embeds, with_states=True)
        hidden = states if self._setting("output_hidden_states", output_hidden_states) else None
        output = BaseModelOutputWithPooling(last_hidden_state=states[-1], pooler_output=features, hidden_states=hidden)
        return output if self._setting("return_dict", return_dict) else output.to_tuple()

    def features(
        self, ids: Tensor | None, mask: Tensor | None = None, vectors: Tensor | None = None, with_states: bool = False
    ) -> tuple[Any, Tensor, Any]:
        """(batch, features); the ids, packed left; and, if wanted, each input token's vector and last state."""
        config, embedding = self.config, self.tokens.embedding
        if (ids is None) == (vectors is None):
            raise ValueError("Pass either input_ids or inputs_embeds.")
        # The n-gram path and the characters need ids, so each vector stands for the token that it is nearest to.
        ids = self.tokens.nearest_ids(vectors) if ids is None else ids.long()
        keep = ids != 0 if mask is None else (ids != 0) & (mask != 0)
        packed, states = pack_left(ids, keep, config.max_length), None
        # Attribution tools hook the embedding, and expect one call with the ids as they were given.
        if vectors is None and not with_states and not (embedding._forward_hooks or embedding._forward_pre_hooks):
            features = self.tokens(self._drop_tokens(packed))
        else:
            vectors = embedding(self._drop_tokens(ids)) if vectors is None else vectors
            places = keep.cumsum(1)  # from 1
            sources = pack_left(torch.ones_like(ids).cumsum(1), keep, config.max_length)
            line = torch.cat([self.tokens.outside().expand(len(ids), 1, -1), vectors], 1)
            branches = self.tokens.branches(take_steps(line, sources), (packed != 0).sum(1))
            features = self.tokens.pool(branches)
            if with_states:
                last = self.tokens.token_states(branches, (packed != 0).sum(1), places - 1)
                states = vectors, last * (keep & (places <= config.max_length))[:, :, None]
        if config.char_vocab_size:
            chars = self.token_chars[packed].flatten(1).long()
            chars = pack_left(chars, chars != 0, config.max_length * config.max_token_chars)
            longest = (chars != 0).sum(1).max().clamp(min=1)
            features = torch.cat([features, self.chars(self._drop_tokens(chars[:, :longest]))], 1)
        if config.dense_size:
            features = self.dense(features)
            features = features.tanh() if config.dense_activation == "tanh" else features.relu()
        return features.masked_fill(packed[:, :1] == 0, 0), packed, states

    def _setting(self, name: str, given: bool | None) -> bool:
        return bool(getattr(self.config, name) if given is None else given)

    def _drop_tokens(self, ids: Tensor) -> Tensor:
        if not (self.training and self.config.token_dropout):
            return ids
        dropped = torch.rand(ids.shape, device=ids.device) < self.config.token_dropout
        return ids.masked_fill(dropped & (ids != 0), _UNKNOWN_ID)


class TextClassifierModel(TextModel):
    """With a linear head, and optionally the n-gram path beside it."""

    _keys_to_ignore_on_load_unexpected = None

    def _add_head(self, size: int) -> None:
        config = self.config
        self.dropout = nn.Dropout(config.dropout)
        self.classifier = nn.Linear(size, config.num_labels)
        if config.ngram_buckets:
            self.ngrams = NgramScores(config.vocab_size, config.ngram_buckets, config.num_labels)
        if config.token_evidence:
            self.evidence = TokenEvidence(config.vocab_size)

    def forward(  # type: ignore[override]
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        output_attentions: bool | None = None,
        output_hidden_states: bool | None = None,
        return_dict: bool | None = None,
    ) -> Any:
        """As the base model's. labels are ids, (batch,); or probabilities, tags or numbers, (batch, num_labels)."""
        config, with_states = self.config, self._setting("output_hidden_states", output_hidden_states)
        features, ids, states = self.features(input_ids, attention_mask, inputs_embeds, with_states)
        logits = self.classifier(self.dropout(features))
        if config.ngram_buckets:
            logits = logits + self.ngrams(ids)
        logits = logits.masked_fill(ids[:, :1] == 0, EMPTY_TAG_LOGIT if config.label_kind == "multi" else 0.0)
        loss: Any = None if labels is None else loss_of(config, logits, labels)
        output = SequenceClassifierOutput(loss=loss, logits=logits, hidden_states=states)
        return output if self._setting("return_dict", return_dict) else output.to_tuple()


class TextCnnModel(TextModel):
    config_class = TextCnnConfig


class TextCnnForSequenceClassification(TextClassifierModel):
    config_class = TextCnnConfig


class TextLstmModel(TextModel):
    config_class = TextLstmConfig


class TextLstmForSequenceClassification(TextClassifierModel):
    config_class = TextLstmConfig


class TextCnnLstmModel(TextModel):
    config_class = TextCnnLstmConfig


class TextCnnLstmForSequenceClassification(TextClassifierModel):
    config_class = TextCnnLstmConfig


_auto_class: Any
for _base, _auto_class in ((TextModel, AutoModel), (TextClassifierModel, AutoModelForSequenceClassification)):
    for _model_class in set(_base.__subclasses__()) - {TextClassifierModel}:
        _auto_class.register(_model_class.config_class, _model_class, exist_ok=True)
        _model_class.register_for_auto_class(_auto_class.__name__)
