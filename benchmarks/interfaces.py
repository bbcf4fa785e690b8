"""Prediction through every interface, on one text and on many. It reuses the models of beside_rivals.py."""

import argparse
import itertools
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import pandas as pd
import pyarrow as pa
from common import median_seconds, print_table, read_split, run_python, trained
from gradio_client import Client, handle_file
from rivals import RIVALS
from transformers import pipeline

import hf_textclf
from hf_textclf import TextClassifier
from hf_textclf.runtime.torch_network import TorchNetwork, torch_model
from hf_textclf.support.third_party import quiet

Row = tuple[str, str]


def rates(texts: list[str], jobs: dict[str, Callable[[], Any]]) -> Iterator[Row]:
    return ((name, f"{len(texts) / took:,.0f} texts/s") for name, took in median_seconds(jobs, 1).items())


def one_at_a_time(texts: list[str], jobs: dict[str, Callable[[str], Any]]) -> Iterator[Row]:
    found = median_seconds({name: partial(lambda job: list(map(job, texts)), job) for name, job in jobs.items()}, 0.5)
    return ((f"one text: {name}", f"{1e6 * took / len(texts):,.0f} µs") for name, took in found.items())


def networks(name: str, model: TextClassifier, texts: list[str], scratch: Path) -> Iterator[Row]:
    """The same network three ways. The tokens are ready, and the two libraries get batches of like lengths."""
    tokens, in_torch = model.tokenizer.encode(texts, model.max_length), TorchNetwork(torch_model(model.checkpoint))
    session = onnxruntime.InferenceSession(hf_textclf.export_onnx(model, scratch / name))
    feeds = [{"input_ids": ids, "attention_mask": np.sign(ids)} for _, ids in tokens.padded_batches(2048)]
    jobs = {
        f"{name}: runtime, from raw strings": lambda: model.predict(texts),
        f"{name}: PyTorch, from tokens": lambda: in_torch.logits(tokens),
        f"{name}: ONNX Runtime, from tokens": lambda: [session.run(None, feed) for feed in feeds],
    }
    return rates(texts, jobs)


def processes(folder: Path, model2vec: Path, text: str, scratch: Path) -> Iterator[Row]:
    first_answer = "import sys; from {} import {} as M; M.from_pretrained(sys.argv[1]).predict(sys.argv[2:])"
    ours = ["-c", first_answer.format("hf_textclf", "TextClassifier"), folder, text]
    command = ["-m", "hf_textclf", "predict", folder, text]
    for name, arguments in {
        "--help": ["-m", "hf_textclf", "--help"],
        "first answer: Python": ours,
        "first answer: command": command,
        "first answer: model2vec": [
            "-c",
            first_answer.format("model2vec.inference", "StaticModelPipeline"),
            model2vec,
            text,
        ],
    }.items():
        yield name, "{:.2f} s, {:.0f} MB".format(*min(run_python(*arguments) for _ in range(2)))
    for name, arguments in {"command": command, "Python, which compiles": ours}.items():
        yield f"first answer ever: {name}", f"{run_python(*arguments, NUMBA_CACHE_DIR=str(scratch / 'cache'))[0]:.1f} s"


def measure(corpus: Path, scratch: Path, options: argparse.Namespace) -> Iterator[Row]:
    texts = read_split(corpus, "test")[0]
    folder = trained(corpus, "cnn-0", reuse=True)[0]
    model, few = TextClassifier.from_pretrained(folder), texts[: 4000 // len(texts[0]) + 10]
    rivals = {name: trained(corpus, name, reuse=True, briefly=True)[0] for name in ("fastText", "model2vec")}
    fasttext, model2vec = (RIVALS[name][1](path) for name, path in rivals.items())
    with quiet():
        stock = pipeline("text-classification", str(folder), trust_remote_code=True)

    many = list(itertools.islice(itertools.cycle(texts), options.many))
    jobs = {
        "predict": lambda: model.predict(many),
        "call": lambda: model(many),
        "predict, from an Arrow column": partial(model.predict, pa.array(many)),
    }
    yield from rates(many, {f"{len(many):,} texts: {name}": job for name, job in jobs.items()})
    yield from rates(few, {"pipeline, batches of 32": lambda: stock(few, batch_size=32)})
    jobs = {"predict": lambda text: model.predict([text]), "call": model, "fastText": lambda text: fasttext([text])}
    yield from one_at_a_time(
        few, jobs | {"model2vec": lambda text: model2vec([text]), "pipeline": stock, "explain": model.explain}
    )

    page = hf_textclf.launch_demo(model, block=False)
    client = Client(page.local_url, verbose=False)
    yield from one_at_a_time(few[:5], {"demo API": partial(client.predict, api_name="/predict")})
    pd.DataFrame({"text": texts}).to_csv(table := scratch / "texts.csv", index=False)
    yield from rates(
        texts, {"demo, the test file": lambda: client.predict(handle_file(table), api_name="/label_sheet")}
    )
    page.close(verbose=False)

    yield from processes(folder, rivals["model2vec"], texts[0], scratch)
    yield from networks("CNN", model, texts, scratch)
    if not options.cnn_only:
        path = trained(corpus, "LSTM", reuse=True, architecture="lstm")[0]
        yield from networks("LSTM", TextClassifier.from_pretrained(path), texts, scratch)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument(
        "--many", type=int, default=400_000, help="texts in the large input, made by repeating the test file"
    )
    parser.add_argument("--cnn-only", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print_table([options.corpus.name, ""], measure(options.corpus, Path(scratch), options))
