"""A sheet with a few hundred labels and many blank rows: ours beside the light rivals, a frozen encoder and SetFit.

The sheet is 4,000 random rows of a corpus's training file, of which 300 keep their label (750 with over 30 classes).
Accuracy is on the whole test file. Only ours reads the blank rows.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import print_table, read_split
from rivals import ENCODER_RIVALS, RIVALS, distilled_table

import hf_textclf
from hf_textclf.vocabulary.scripts import is_japanese

_RIVALS = RIVALS | ENCODER_RIVALS


def _sheet_rows(corpus: Path) -> tuple[list[str], list[str]]:
    texts, labels = read_split(corpus, "train")
    order = np.random.default_rng(0).permutation(len(texts))[:4000]
    return [texts[row] for row in order], [labels[row] for row in order]


def measure(corpus: Path, options: argparse.Namespace) -> Iterator[list[Any]]:
    (texts, labels), (test_texts, truth) = _sheet_rows(corpus), read_split(corpus, "test")
    labels, japanese = labels[: 750 if len(set(labels)) > 30 else 300], is_japanese(texts)
    if "model2vec" in options.rivals:
        distilled_table(japanese)
    for name in options.rivals:
        with tempfile.TemporaryDirectory() as folder:
            (train, load), start = _RIVALS[name], time.perf_counter()
            train(texts[: len(labels)], labels, japanese, Path(folder))
            seconds, answers = time.perf_counter() - start, load(Path(folder))(test_texts)
        yield [corpus.name, name, f"{100 * np.mean(np.array(answers) == truth):.1f}", f"{seconds:.0f}", ""]

    sheet = pd.DataFrame({"text": texts, "label": labels + [""] * (len(texts) - len(labels))})
    for name, uses_blanks in (("ours, without the blank rows", False), ("ours", True)):
        runs = []
        for seed in range(options.seeds):
            with tempfile.TemporaryDirectory() as folder:
                start = time.perf_counter()
                model = hf_textclf.train(
                    sheet, folder, seed=seed, use_blank_rows=uses_blanks, embeddings=options.embeddings
                )
                seconds = time.perf_counter() - start
            accuracy = np.mean(np.array(model.predict(test_texts)) == truth)
            runs.append([seconds, *(100 * np.array([accuracy, *model.report["scores"]["accuracy_interval"]]))])
        if runs:
            seconds, accuracy, low, high = np.mean(runs, axis=0)
            yield [corpus.name, name, f"{accuracy:.1f}", f"{seconds:.0f}", f"{low:.1f} to {high:.1f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--rivals", nargs="*", choices=_RIVALS, default=list(_RIVALS))
    parser.add_argument("--seeds", type=int, default=1, help="of ours, to average over")
    parser.add_argument("--embeddings", action="append", help="of ours")
    options = parser.parse_args()
    header = ["corpus", "system", "accuracy %", "training s", "reported interval"]
    print_table(header, (row for corpus in options.corpora for row in measure(corpus, options)))
