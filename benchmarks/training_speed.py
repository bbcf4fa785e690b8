"""An epoch of ours beside the same network written plainly; and a whole run beside fine-tuning MiniLM."""

import argparse
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
import transformers
from common import print_table
from torch import Tensor, nn

import hf_textclf
from hf_textclf.runtime.torch_network import TorchNetwork
from hf_textclf.spec.options import resolve_options
from hf_textclf.support.third_party import quiet
from hf_textclf.tables.examples import Examples, load_examples
from hf_textclf.training.building import build_model
from hf_textclf.training.rows import TokenRows, joined, tokenized
from hf_textclf.training.trainer import Watchers, run_trainer
from hf_textclf.training.tuned_teacher import fine_tune

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


class Plain(nn.Module):
    """`Conv1d` on padded batches, or `nn.LSTM` on packed ones. Its table is frozen too."""

    def __init__(self, ours: Any) -> None:
        super().__init__()
        self.config = config = ours.config
        self.embedding = nn.Embedding.from_pretrained(ours.tokens.embedding.weight.detach().clone())
        widths, size = getattr(config, "kernel_sizes", ()), config.embedding_size
        self.convolutions = nn.ModuleList(nn.Conv1d(size, config.num_filters, width) for width in widths)
        self.lstm = None if widths else nn.LSTM(size, config.lstm_size, batch_first=True, bidirectional=True)
        self.classifier = nn.Linear(ours.classifier.in_features, config.num_labels)

    def forward(self, input_ids: Tensor, attention_mask: Tensor, labels: Tensor) -> dict[str, Tensor]:
        dropped = (torch.rand(input_ids.shape) < self.config.token_dropout * self.training) & attention_mask.bool()
        ids, lengths, pooled = input_ids.masked_fill(dropped, 1), attention_mask.sum(1), []
        for convolution in self.convolutions:
            margin = convolution.kernel_size[0] - 1
            states = convolution(self.embedding(F.pad(ids, (margin, margin))).transpose(1, 2)).relu()
            pooled.append((states * (torch.arange(states.shape[2]) < lengths[:, None, None] + margin)).max(2).values)
        if self.lstm:
            packed = nn.utils.rnn.pack_padded_sequence(self.embedding(ids), lengths, True, enforce_sorted=False)
            pooled.append(nn.utils.rnn.pad_packed_sequence(self.lstm(packed)[0], True, -1)[0].max(1).values)
        logits = self.classifier(F.dropout(torch.cat(pooled, 1), self.config.dropout, self.training))
        return {"loss": F.cross_entropy(logits, labels), "logits": logits}


def epochs(training: Examples, test: Examples, architecture: str, count: int, folder: Path) -> list[str]:
    widths = (1, 2, 3) if architecture == "cnn" else None
    options = resolve_options({"architecture": architecture, "epochs": count, "kernel_sizes": widths}).for_rows(
        len(training)
    )
    model, _, vocabulary = build_model(training, options)
    plain = Plain(model)
    chunks = [joined(tokenized(rows, vocabulary.tokenizer, model.config.max_length)) for rows in (training, test)]
    rows, test_rows = (TokenRows([chunk]) for chunk in chunks)

    start = time.perf_counter()
    run_trainer(model, training.labels, rows, options, folder / architecture, Watchers(), None, saves_epochs=True)
    ours = time.perf_counter() - start
    accuracy = (TorchNetwork(model.eval()).logits(chunks[1][0]).argmax(1) == test.targets).mean()

    tokenizer = transformers.TokenizersBackend(tokenizer_object=vocabulary.tokenizer.reference, pad_token="[PAD]")
    settings = {"per_device_train_batch_size": options.batch_size, "learning_rate": options.learning_rate}
    arguments = transformers.TrainingArguments(
        folder, num_train_epochs=count, warmup_steps=0.1, save_strategy="no", **settings
    )
    trainer = transformers.Trainer(plain, arguments, transformers.DataCollatorWithPadding(tokenizer), rows.dataset)
    trainer.remove_callback(transformers.ProgressCallback)
    trainer.remove_callback(transformers.PrinterCallback)
    start = time.perf_counter()
    trainer.train()
    theirs = time.perf_counter() - start
    plain_accuracy = (trainer.predict(test_rows.dataset).predictions.argmax(1) == test.targets).mean()
    return [
        f"{architecture} epoch",
        f"{ours / count:.1f}",
        f"{theirs / count:.1f}",
        f"{theirs / ours:.1f}",
        f"{100 * accuracy:.1f}",
        f"{100 * plain_accuracy:.1f}",
    ]


def whole_runs(corpus: Path, training: Examples, folder: Path) -> list[str]:
    start = time.perf_counter()
    accuracy = hf_textclf.train(corpus, folder / "model").report["scores"]["accuracy"]
    ours, start = time.perf_counter() - start, time.perf_counter()
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        MINILM, num_labels=len(training.labels.names)
    )
    fine_tune(
        model, transformers.AutoTokenizer.from_pretrained(MINILM), training, resolve_options({}), folder, epochs=3
    )
    theirs = time.perf_counter() - start
    return [
        "default run; MiniLM for 3 epochs",
        f"{ours:.0f}",
        f"{theirs:.0f}",
        f"{theirs / ours:.1f}",
        f"{100 * accuracy:.1f}",
        "",
    ]


def measure(options: argparse.Namespace, folder: Path) -> Iterator[list[str]]:
    training = load_examples(options.corpus).sample(options.rows)
    test = load_examples(options.corpus, known=training.labels, default_split="test").sample(options.rows)
    for architecture in options.architectures:
        yield epochs(training, test, architecture, options.epochs, folder)
    if options.minilm:
        yield whole_runs(options.corpus, training, folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--architectures", nargs="*", choices=["cnn", "lstm"], default=["cnn", "lstm"])
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--rows", type=int, default=10**9, help="use a sample of this many rows")
    parser.add_argument("--minilm", action="store_true", help="also time whole runs; for English corpora")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, quiet():
        header = [options.corpus.name, "ours s", "theirs s", "ratio", "our accuracy %", "their accuracy %"]
        print_table(header, measure(options, Path(scratch)))
