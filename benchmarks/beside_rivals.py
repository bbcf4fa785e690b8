"""The default model beside TF-IDF + SVM, fastText and model2vec: accuracy, training time, speed and size.

A corpus is a folder with a train and a test file.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from common import median_seconds, print_table, read_split, trained
from rivals import RIVALS

from hf_textclf import TextClassifier


def measure(corpus: Path, options: argparse.Namespace) -> Iterator[list[Any]]:
    texts, labels = read_split(corpus, "test")
    models = {name: [trained(corpus, name, reuse=options.reuse)] for name in options.rivals}
    models["ours"] = [trained(corpus, f"cnn-{seed}", reuse=options.reuse, seed=seed) for seed in range(options.seeds)]

    def load_ours(folder: Path) -> Any:
        classifier = TextClassifier.from_pretrained(folder)
        classifier.max_length = options.max_length or classifier.max_length
        return classifier.predict

    predictors = {
        name: [RIVALS.get(name, (None, load_ours))[1](folder) for folder, _ in found] for name, found in models.items()
    }
    seconds = median_seconds({name: partial(found[0], texts) for name, found in predictors.items()}, options.seconds)
    fastest = min((seconds[name] for name in options.rivals), default=seconds["ours"])
    for name, found in models.items():
        yield [
            corpus.name,
            name,
            f"{100 * np.mean([np.array(predict(texts)) == labels for predict in predictors[name]]):.1f}",
            f"{np.mean([took for _, took in found]):.0f}",
            f"{len(texts) / seconds[name]:,.0f}",
            f"{fastest / seconds[name]:.2f}",
            f"{sum(path.stat().st_size for path in found[0][0].iterdir()) / 1e6:.1f}",
        ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--rivals", nargs="*", choices=RIVALS, default=list(RIVALS))
    parser.add_argument("--seeds", type=int, default=1, help="of ours, to average accuracy over")
    parser.add_argument("--max-length", type=int, help="cut our texts at this many tokens; model2vec cuts at 512")
    parser.add_argument("--seconds", type=float, default=2, help="of timing for each system")
    parser.add_argument("--reuse", action="store_true", help="keep the models of an earlier run")
    options = parser.parse_args()
    header = ["corpus", "system", "accuracy %", "training s", "texts/s", "x fastest rival", "MB"]
    print_table(header, (row for corpus in options.corpora for row in measure(corpus, options)))
