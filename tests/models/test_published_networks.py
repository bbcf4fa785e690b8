"""Each preset's network against its specification, written out plainly for one unpadded text."""

import pytest
import torch
import torch.nn.functional as F
from support import sample
from torch import nn

from hf_textclf.models.convolution import max_pooled_convolutions
from hf_textclf.spec.options import resolve_options
from hf_textclf.tables.examples import load_examples
from hf_textclf.training.building import build_model

CLASSES = 6


def linear(inputs, outputs):
    return inputs * outputs + outputs


def lstm(inputs, units):
    return 4 * units * (inputs + units + 2)


def last_states(encoder, ids):
    """Through torch's own one- or two-way LSTM."""
    first, two_way = encoder.lstms[0], len(encoder.lstms) == 2
    plain = nn.LSTM(first.input_size, first.hidden_size, bidirectional=two_way)
    plain.load_state_dict(
        {
            name + suffix: value
            for part, suffix in zip(encoder.lstms, ("", "_reverse"), strict=False)
            for name, value in part.state_dict().items()
        }
    )
    return plain(encoder.embedding.weight[ids])[1][0].flatten()


def convolve(layer, columns):
    return F.conv1d(columns, layer.weight, layer.bias, padding=layer.kernel_size[0] - 1)


def parallel(model, vectors):
    return torch.cat([convolve(stack.layers[0], vectors.T).relu().amax(1) for stack in model.tokens.convolutions])


def stacked(model, ids):
    first, second = model.tokens.convolutions[0].layers
    states = convolve(first, model.tokens.embedding.weight[ids].T).relu()
    pooled = torch.stack([states[:, max(0, at - 1) : at + 3].amax(1) for at in range(0, states.shape[1], 2)], 1)
    return convolve(second, pooled).amax(1)


def both_streams(model, ids):
    characters = [character for token in ids for character in model.token_chars[token].tolist() if character]
    return torch.cat([last_states(model.tokens, ids), last_states(model.chars, torch.tensor(characters))])


def recurrent(model, ids):
    return last_states(model.tokens, ids)


# preset: (its parameters, from the config's sizes; its features before the last layer)
SPECIFICATIONS = {
    "word-lstm": (lambda c: c.vocab_size * 200 + lstm(200, 100) + linear(100, CLASSES), recurrent),
    "onehot-cnn": (
        lambda c: sum(linear(width * c.vocab_size, 32) for width in (1, 2, 3)) + linear(96, 96) + linear(96, CLASSES),
        lambda model, ids: model.dense(parallel(model, F.one_hot(ids, model.config.vocab_size).float())).tanh(),
    ),
    "subword-bilstm": (lambda c: c.vocab_size * 128 + 2 * lstm(128, 356) + linear(712, CLASSES), recurrent),
    "char-bilstm": (lambda c: c.vocab_size * 128 + 2 * lstm(128, 356) + linear(712, CLASSES), recurrent),
    "subword-char-bilstm": (
        lambda c: (
            c.vocab_size * 128 + c.char_vocab_size * 64 + 2 * lstm(128, 356) + 2 * lstm(64, 356) + linear(1424, CLASSES)
        ),
        both_streams,
    ),
    "word2vec-lstm": (lambda c: c.vocab_size * 200 + lstm(200, 256) + linear(256, CLASSES), recurrent),
    "bag-of-vectors": (
        lambda c: c.vocab_size * 200 + linear(200, 256) + linear(256, CLASSES),
        lambda model, ids: model.dense(model.tokens.embedding.weight[ids].mean(0)).relu(),
    ),
    "stacked-cnn": (
        lambda c: c.vocab_size * 20 + linear(20 * 20, 10) + linear(20 * 10, 10) + linear(10, CLASSES),
        stacked,
    ),
    "rating-cnn": (
        lambda c: (
            c.vocab_size * 128
            + sum(linear(width * 128, 128) for width in (3, 4, 5))
            + linear(384, 128)
            + linear(128, CLASSES)
        ),
        lambda model, ids: model.dense(parallel(model, model.tokens.embedding.weight[ids])).relu(),
    ),
}


@pytest.mark.parametrize("preset", SPECIFICATIONS)
def test_network_matches_its_specification(preset):
    parameters, features = SPECIFICATIONS[preset]
    model, *_ = build_model(load_examples(sample("en")), resolve_options({"preset": preset, "embeddings": "none"}))
    assert model.num_parameters() == parameters(model.config)
    texts = [torch.randint(1, model.config.vocab_size, (length,)) for length in (1, 6, 31)]
    expected = torch.stack([model.classifier(features(model, ids)) for ids in texts])
    found = model.eval()(nn.utils.rnn.pad_sequence(texts, batch_first=True)).logits
    torch.testing.assert_close(found, expected, atol=1e-5, rtol=1e-4)


def test_training_through_the_best_windows_alone_gives_the_gradients_of_conv1d():
    torch.manual_seed(0)
    embedding, layers = nn.Embedding(50, 8, padding_idx=0), [nn.Conv1d(8, 5, width) for width in (1, 2, 4)]
    texts = [torch.randint(1, 50, (length,)) for length in (1, 3, 20)]
    parameters, weights = [embedding.weight, *(p for layer in layers for p in layer.parameters())], torch.randn(3, 15)
    plain = torch.stack(
        [torch.cat([convolve(layer, embedding(ids).T).relu().amax(1) for layer in layers]) for ids in texts]
    )
    fast = max_pooled_convolutions(nn.utils.rnn.pad_sequence(texts, batch_first=True), embedding, layers)
    torch.testing.assert_close(*(torch.autograd.grad((out * weights).sum(), parameters) for out in (fast, plain)))
