"""The calls that people copy from the transformers docs work on every network and every kind of label."""

import itertools

import numpy as np
import pytest
import torch
from captum.attr import LayerIntegratedGradients
from support import ODD_TEXTS, pipeline_probabilities, random_checkpoint
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoTokenizer, pipeline

from hf_textclf import TextClassifier, TextClfError
from hf_textclf.models.specification import NETWORKS

TEXTS = ["請求書が届きません", "解約", "パスワードを忘れてログインできません"]
KINDS = {
    "single": {"unsure_below": 0.9},
    "multi": {"cutoffs": [0.2, 0.5, 0.9], "characters": True},
    "ordered": {"unsure_below": 0.9, "dense_size": 7, "id2label": {0: "1", 1: "2", 2: "3"}},
}
VARIANTS = [
    {"model_type": name, "label_kind": kind, **KINDS[kind]} for name, kind in itertools.product(NETWORKS, KINDS)
]
VARIANTS += [
    {"model_type": "text-cnn", "label_kind": "single", "conv_layers": 2, "pooling": "attention"},
    {"model_type": "text-cnn", "label_kind": "single", "embedding_size": 0},
]


@pytest.fixture(scope="module", params=VARIANTS, ids=lambda variant: "-".join(map(str, list(variant.values())[:3])))
def saved(request, router, tmp_path_factory):
    """A model with everything that training fits to its labels."""
    settings = {
        "ngram_buckets": 37,
        "token_evidence": True,
        "legible": True,
        "class_weights": [1.0, 2.0, 3.0],
        **request.param,
    }
    folder = tmp_path_factory.mktemp("contract")
    TextClassifier(random_checkpoint(router.checkpoint.tokenizer_json, **settings)).save_pretrained(folder)
    return folder


@pytest.fixture
def model(saved):
    return AutoModelForSequenceClassification.from_pretrained(saved)


@pytest.fixture
def batch(saved):
    return AutoTokenizer.from_pretrained(saved)(TEXTS, padding=True, return_tensors="pt")


def labels_for(config):
    ids = torch.arange(len(TEXTS)) % config.num_labels
    return torch.eye(config.num_labels)[ids] if config.problem_type == "multi_label_classification" else ids


def assert_served_alike(model, folder, tokenizer=None, texts=ODD_TEXTS, tolerance=0.002):
    model.save_pretrained(folder)
    if tokenizer:
        tokenizer.save_pretrained(folder)
    served = TextClassifier.from_pretrained(folder)
    expected = pipeline_probabilities(folder, texts, served.labels)
    np.testing.assert_allclose(served.predict_proba(texts), expected, atol=tolerance)
    return served


def test_return_dict(saved, model, batch):
    output = model(**batch, labels=labels_for(model.config), return_dict=True)
    loss, logits = model(**batch, labels=labels_for(model.config), return_dict=False)
    assert torch.equal(loss, output.loss)
    assert torch.equal(logits, output.logits)
    assert type(AutoModelForSequenceClassification.from_pretrained(saved, return_dict=False)(**batch)) is tuple


def test_hidden_states_line_up_with_the_tokens(saved, model, batch):
    output = model(**batch, output_hidden_states=True, output_attentions=False)
    vectors, states = output.hidden_states
    torch.testing.assert_close(output.logits, model(**batch).logits)
    assert torch.equal(vectors, model.get_input_embeddings()(batch.input_ids))
    assert not states[batch.attention_mask == 0].any()
    alone = model(batch.input_ids[1:2, : (length := int(batch.attention_mask[1].sum()))], output_hidden_states=True)
    left = AutoTokenizer.from_pretrained(saved)(TEXTS, padding=True, padding_side="left", return_tensors="pt")
    torch.testing.assert_close(states[1, :length], alone.hidden_states[1][0])
    torch.testing.assert_close(
        model(**left, output_hidden_states=True).hidden_states[1][1, -length:], states[1, :length]
    )
    assert model(**batch).hidden_states is None


def test_inputs_embeds(model, batch):
    vectors = model.get_input_embeddings()(batch.input_ids).detach().requires_grad_()
    logits = model(inputs_embeds=vectors, attention_mask=batch.attention_mask).logits
    torch.testing.assert_close(logits, model(**batch).logits)
    logits[:, 0].sum().backward()
    assert vectors.grad[0].any()
    assert not vectors.grad[batch.attention_mask == 0].any()
    with pytest.raises(ValueError, match="either"):
        model(batch.input_ids, inputs_embeds=vectors)


def test_integrated_gradients_add_up(model, batch):
    model.config.ngram_buckets = 0  # that path reads ids, and has no gradient
    baseline = batch.attention_mask.clone()  # the unknown token in every place
    explainer = LayerIntegratedGradients(lambda ids, mask: model(ids, mask).logits, model.get_input_embeddings())
    weights, gap = explainer.attribute(
        batch.input_ids, baseline, 0, batch.attention_mask, n_steps=200, return_convergence_delta=True
    )
    assert weights.shape[:2] == batch.input_ids.shape
    assert weights.any()
    assert not weights[batch.attention_mask == 0].any()
    assert model.config.char_vocab_size or gap.abs().max() < 0.05 * weights.abs().sum((1, 2)).max()


def test_auto_model_gives_what_encode_gives(saved, batch):
    base, problems = AutoModel.from_pretrained(saved, output_loading_info=True)
    assert not any(problems.values())
    output, features = base(**batch), TextClassifier.from_pretrained(saved).encode([*TEXTS, ""])
    np.testing.assert_allclose(features[:-1], output.pooler_output.detach(), atol=0.005)
    assert (features.dtype, features[-1].any()) == (np.float32, False)
    assert output.last_hidden_state.shape[:2] == batch.input_ids.shape
    np.testing.assert_allclose(
        pipeline("feature-extraction", str(saved))(TEXTS[2])[0], output[0][2].detach(), atol=1e-4
    )


def test_a_base_model_takes_a_head_and_is_not_served_without_one(saved, model, tmp_path):
    AutoModel.from_pretrained(saved).save_pretrained(tmp_path)
    with pytest.raises(TextClfError, match="no classifier layer"):
        TextClassifier.from_pretrained(tmp_path)
    headed = AutoModelForSequenceClassification.from_pretrained(tmp_path)
    assert not headed.ngrams.weight.any()
    assert all(torch.equal(*pair) for pair in zip(headed.tokens.parameters(), model.tokens.parameters(), strict=True))


def test_resize_token_embeddings(saved, model, batch, tmp_path):
    tokenizer, before = AutoTokenizer.from_pretrained(saved), model(**batch).logits
    tokenizer.add_tokens(["ほげほげ"])
    if not model.config.embedding_size:
        with pytest.raises(ValueError, match="one-hot"):
            model.resize_token_embeddings(len(tokenizer))
        return
    assert model.resize_token_embeddings(len(tokenizer), pad_to_multiple_of=64).num_embeddings % 64 == 0
    torch.testing.assert_close(model(**batch).logits, before)
    assert len(tokenizer) - 1 in tokenizer("解約ほげほげ").input_ids
    assert_served_alike(model, tmp_path, tokenizer, [*TEXTS, "解約ほげほげ"])


@pytest.mark.parametrize("how", ["num_labels", "id2label", "config"])
def test_a_new_head_starts_clean(saved, model, batch, tmp_path, how):
    config = AutoConfig.from_pretrained(saved)
    config.num_labels = 5
    given = {"num_labels": 5, "id2label": dict(enumerate("abcde")), "config": config}[how]
    new = AutoModelForSequenceClassification.from_pretrained(saved, ignore_mismatched_sizes=True, **{how: given})
    assert (new.config.cutoffs, new.config.class_weights, new.config.unsure_below) == (None, None, 0)
    assert (new.config.label_kind != "ordered", len(new.config.label2id)) == (True, 5)
    assert not new.ngrams.weight.any()
    assert not new.ngrams.squared_norm.any()
    kept = {
        name: tensor for name, tensor in model.state_dict().items() if not name.startswith(("classifier", "ngrams"))
    }
    assert all(torch.equal(new.state_dict()[name], tensor) for name, tensor in kept.items())
    assert new(**batch, labels=labels_for(new.config)).loss > 0
    assert "unsure" not in assert_served_alike(new, tmp_path).predict(TEXTS)


def test_problem_type(saved, model, batch, tmp_path):
    was_multi = model.config.label_kind == "multi"
    problem_type = f"{'single' if was_multi else 'multi'}_label_classification"
    new = AutoModelForSequenceClassification.from_pretrained(saved, problem_type=problem_type)
    output = new(**batch, labels=(labels := labels_for(new.config)))
    by_tag = torch.nn.functional.binary_cross_entropy_with_logits
    expected = (
        torch.nn.functional.cross_entropy(output.logits, labels) if was_multi else 3 * by_tag(output.logits, labels)
    )
    torch.testing.assert_close(output.loss, expected)
    assert (new.config.cutoffs, new.config.unsure_below) == (None, 0)
    assert isinstance(assert_served_alike(new, tmp_path).predict(TEXTS)[0], str) == was_multi


def test_one_label_is_a_regression(saved, batch, tmp_path):
    new = AutoModelForSequenceClassification.from_pretrained(saved, num_labels=1, ignore_mismatched_sizes=True)
    output = new(**batch, labels=(labels := torch.tensor([1.0, 0.0, 1.0])))
    assert output.loss > 0
    if new.config.label_kind == "multi":  # one tag
        assert_served_alike(new, tmp_path)
        return
    torch.testing.assert_close(output.loss, (output.logits[:, 0] - labels).square().mean())
    new.save_pretrained(tmp_path)
    with pytest.raises(TextClfError, match="regression"):
        TextClassifier.from_pretrained(tmp_path)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision(model, batch, tmp_path, dtype):
    model.to(dtype)(**batch, labels=labels_for(model.config)).loss.backward()
    served = assert_served_alike(model, tmp_path, texts=TEXTS, tolerance=0.1)
    widened = pipeline("text-classification", str(tmp_path), dtype="float32")(TEXTS)
    assert served.predict_proba(TEXTS).max(axis=1) == pytest.approx([answer["score"] for answer in widened], abs=0.002)


def test_data_parallel(model, batch):
    """Without a GPU the wrapper calls the model once, so its split and its replicas are also made by hand."""
    labels = labels_for(model.config)
    whole = torch.nn.DataParallel(model)(**batch, labels=labels, output_hidden_states=True)
    replica = model._replicate_for_data_parallel()  # it has no parameters of its own to find a device or a dtype by
    parts = [
        replica(batch.input_ids[rows], batch.attention_mask[rows], output_hidden_states=True) for rows in ([0], [1, 2])
    ]
    torch.testing.assert_close(torch.cat([part.logits for part in parts]), whole.logits)
    torch.testing.assert_close(torch.cat([part.hidden_states[1] for part in parts]), whole.hidden_states[1])


def test_a_new_config_keeps_what_it_is_given():
    given = {"problem_type": "multi_label_classification", "num_labels": 3, "cutoffs": [0.1, 0.2, 0.3]}
    config = AutoConfig.for_model("text-lstm", **given)
    assert {name: getattr(config, name) for name in given} == given


def test_labels_settle_an_open_problem_type():
    for labels, expected in ((torch.tensor([1]), "single"), (torch.tensor([[1.0, 1.0]]), "multi")):
        model = AutoModelForSequenceClassification.from_config(AutoConfig.for_model("text-cnn", vocab_size=9))
        model(torch.tensor([[2, 3]]), labels=labels)
        assert (model.config.problem_type, model.config.label_kind) == (f"{expected}_label_classification", expected)
