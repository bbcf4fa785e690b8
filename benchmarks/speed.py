"""Prediction beside the light rivals, interleaved: on one core and on all, in batches of each size. Linux only.

Each figure is our speed as a multiple of the fastest rival's; for single texts, also of fastText's. The texts are
those of the training and test files. It reuses the models of beside_rivals.py.
"""

import argparse
import gc
import itertools
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from common import median_seconds, print_table, read_split, trained
from rivals import RIVALS

from hf_textclf import TextClassifier

SIZES = (1, 32, 1000, 100_000)
MOST_CHARACTERS = 1_000_000  # in one pass, unless a single batch has more
LARGEST_BATCH = 20_000_000  # characters


def predict_all(predict: Callable[[list[str]], Any], batches: list[list[str]]) -> None:
    for batch in batches:
        predict(batch)


def first_pass(folder: Path, batches: list[list[str]]) -> float:
    """Its seconds, for a model that is in no cache and has met none of these words."""
    predict = TextClassifier.from_pretrained(folder).predict
    predict(["e\u0301"])  # which loads `tokenizers`, for the few texts that need it
    gc.collect()
    time.sleep(0.2)
    start = time.perf_counter()
    predict_all(predict, batches)
    return time.perf_counter() - start


def measure(corpus: Path, rivals: list[str], seconds: float) -> list[str]:
    texts = [*read_split(corpus, "test")[0], *read_split(corpus, "train")[0]]
    mean_length, folder = sum(map(len, texts)) / len(texts), trained(corpus, "cnn-0", reuse=True)[0]
    systems = {name: RIVALS[name][1](trained(corpus, name, reuse=True, briefly=True)[0]) for name in rivals}
    systems["ours"] = TextClassifier.from_pretrained(folder).predict
    cells, fastest = [], rivals
    for size in SIZES:
        size = min(size, int(LARGEST_BATCH / mean_length))
        count = max(1, min(len(texts), int(MOST_CHARACTERS / mean_length), 10_000) // size)
        stream = itertools.cycle(texts)
        batches = [list(itertools.islice(stream, size)) for _ in range(count)]
        # The largest batches are left to those that could win them.
        jobs = {name: partial(predict_all, systems[name], batches) for name in (*fastest, "ours")}
        took = median_seconds(jobs, seconds, pause=0.2 if len(os.sched_getaffinity(0)) > 1 else 0)
        ours, best = took.pop("ours"), min(took.values())
        cells.append(f"{best / ours:.1f}")
        if size == 1:
            cells += [f"{took['fastText'] / ours:.1f}", f"{1e6 * ours / count:.1f}"]
        if size == 1000:
            fastest = [name for name in took if took[name] < 1.5 * best]
            first = statistics.median(first_pass(folder, batches) for _ in range(3))
            cells += [f"{best / first:.1f}", f"{size * count / ours:,.0f}"]
    return [corpus.name, *cells]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--tfidf", action="store_true", help="also time TF-IDF + SVM, which is far the slowest")
    parser.add_argument("--seconds", type=float, default=0.5, help="of timing for each system and size")
    parser.add_argument("--cores", type=int, help="default: one, then all")
    options = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))
    if options.cores != len(cores):  # libraries size their thread pools as they load, so each count gets a process
        for count in [options.cores] if options.cores else sorted({1, len(cores)}):
            os.sched_setaffinity(0, cores[:count])
            subprocess.run([sys.executable, *sys.argv, "--cores", str(count)], check=True)
        sys.exit()
    header = [
        f"{len(cores)} core(s)",
        "1",
        "1, by fastText",
        "1, µs",
        "32",
        "1,000",
        "1,000, first pass",
        "1,000, texts/s",
    ]
    names = ["fastText", "model2vec", *["TF-IDF + SVM"] * options.tfidf]
    print_table([*header, "100,000"], (measure(corpus, names, options.seconds) for corpus in options.corpora))
