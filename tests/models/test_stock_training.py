"""The classes under a stock `Trainer` and `pipeline`."""

import datasets
import numpy as np
import pytest
import torch
from support import ODD_TEXTS, pipeline_probabilities, sample
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import (
    AutoConfig,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    DataCollatorWithPadding,
    PreTrainedTokenizerFast,
    Trainer,
    TrainingArguments,
)

import hf_textclf
from hf_textclf import TextClassifier


@pytest.mark.parametrize("network", ["Cnn", "Lstm", "CnnLstm"])
def test_learns_under_a_stock_trainer_and_survives_a_reload(network, router, tmp_path):
    tokenizer, rows = AutoTokenizer.from_pretrained(router.folder), sample("ja")
    config = getattr(hf_textclf, f"Text{network}Config")(
        vocab_size=len(tokenizer), embedding_size=32, id2label=dict(enumerate(router.labels))
    )
    torch.manual_seed(0)
    model = getattr(hf_textclf, f"Text{network}ForSequenceClassification")(config)
    data = datasets.Dataset.from_dict({**tokenizer(rows.text.tolist()), "labels": rows.label.map(router.labels.index)})
    arguments = TrainingArguments(
        tmp_path, learning_rate=0.01, num_train_epochs=6, per_device_train_batch_size=32, use_cpu=True
    )
    trainer = Trainer(model, arguments, DataCollatorWithPadding(tokenizer), data, processing_class=tokenizer)
    trainer.train()
    trainer.save_model(tmp_path / "saved")

    reloaded, problems = AutoModelForSequenceClassification.from_pretrained(
        tmp_path / "saved", output_loading_info=True
    )
    assert not any(problems.values())
    assert all(torch.equal(tensor, reloaded.state_dict()[name]) for name, tensor in model.state_dict().items())
    assert np.mean(TextClassifier.from_pretrained(tmp_path / "saved").predict(rows.text) == rows.label) > 0.8


def test_pipeline_agrees_with_the_runtime_on_odd_and_very_long_texts(router):
    texts = [*ODD_TEXTS, "詳細です。" * 5000]
    for batch_size in (1, 4):
        found = pipeline_probabilities(router.folder, texts, router.labels, batch_size=batch_size)
        np.testing.assert_allclose(found, router.predict_proba(texts), atol=0.002)


def test_pipeline_gives_tags_their_own_probabilities(tagger):
    texts = ["cancel my plan and refund the double charge", ""]
    np.testing.assert_allclose(
        pipeline_probabilities(tagger.folder, texts, tagger.labels), tagger.predict_proba(texts), atol=0.002
    )


def test_a_tokenizer_whose_id_0_is_no_padding_is_served_alike(tmp_path):
    backend = Tokenizer(models.WordLevel({"<s>": 0, "<pad>": 1, "<unk>": 2, "where": 3}, "<unk>"))
    backend.pre_tokenizer = pre_tokenizers.Whitespace()
    backend.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    PreTrainedTokenizerFast(tokenizer_object=backend, pad_token="<pad>").save_pretrained(tmp_path)
    hf_textclf.TextLstmForSequenceClassification(hf_textclf.TextLstmConfig(vocab_size=4)).save_pretrained(tmp_path)
    model, texts = TextClassifier.from_pretrained(tmp_path), ["where is it", "where", ""]
    expected = pipeline_probabilities(tmp_path, texts, model.labels, batch_size=3)
    np.testing.assert_allclose(model.predict_proba(texts), expected, atol=1e-4)


def test_another_models_tokenizer_gives_the_same_answers_everywhere(encoder, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(encoder)
    hf_textclf.TextCnnForSequenceClassification(hf_textclf.TextCnnConfig(vocab_size=len(tokenizer))).save_pretrained(
        tmp_path
    )
    tokenizer.save_pretrained(tmp_path)
    model, texts = TextClassifier.from_pretrained(tmp_path), ["where is my order", "a"]
    np.testing.assert_allclose(
        pipeline_probabilities(tmp_path, texts, model.labels), model.predict_proba(texts), atol=1e-4
    )


@pytest.mark.parametrize("model_type", ["text-cnn", "text-lstm", "text-cnn-lstm"])
def test_no_tensor_is_left_on_the_cpu_when_the_model_moves(model_type):
    """The meta device stands in for a GPU: it also refuses to mix with the CPU."""
    settings = {"ngram_buckets": 9, "token_dropout": 0.1, "label_kind": "ordered", "class_weights": [1.0, 2.0]}
    config = AutoConfig.for_model(model_type, **settings)
    model, ids = (
        AutoModelForSequenceClassification.from_config(config).to("meta"),
        torch.ones(2, 5, device="meta").long(),
    )
    assert model.train()(ids, ids, labels=torch.ones(2, 2, device="meta")).loss.device.type == "meta"


def test_frozen_embeddings_stay_frozen_after_loading(tmp_path):
    config = hf_textclf.TextCnnConfig(vocab_size=9, freeze_embeddings=True)
    hf_textclf.TextCnnForSequenceClassification(config).save_pretrained(tmp_path)
    model = AutoModelForSequenceClassification.from_pretrained(tmp_path)
    model(torch.tensor([[2, 3]]), labels=torch.tensor([1])).loss.backward()
    assert model.get_input_embeddings().weight.grad is None
    assert model.classifier.weight.grad.any()


def test_a_far_miss_costs_more_than_a_near_one_for_ratings():
    config = hf_textclf.TextCnnConfig(label_kind="ordered", id2label={0: "2", 1: "3", 2: "1"}, dropout=0)
    model = hf_textclf.TextCnnForSequenceClassification(config)
    model.classifier.weight.data.zero_()

    def loss_when_saying(label):
        model.classifier.bias.data = 3 * torch.eye(3)[label]
        return model(torch.tensor([[1]]), labels=torch.tensor([2])).loss

    assert loss_when_saying(1) > loss_when_saying(0) + 0.5
