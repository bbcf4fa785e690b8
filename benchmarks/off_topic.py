"""How well `familiarity` tells a model's own kind of text from other corpora's, as an AUROC in %.

A model learns three quarters of a file or of a corpus's training file. The other quarter is its own kind.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import print_table, read_split
from sklearn.metrics import roc_auc_score

import hf_textclf
from hf_textclf.vocabulary.scripts import is_japanese


def measure(data: Path, others: list[list[str]], seed: int, embeddings: list[str] | None) -> list[Any]:
    rows = pd.DataFrame(dict(zip(("text", "label"), read_split(data, "train"), strict=True)))
    own = rows.sample(frac=0.25, random_state=seed)
    with tempfile.TemporaryDirectory() as folder:
        model = hf_textclf.train(rows.drop(own.index), folder, seed=seed, embeddings=embeddings)
    alike = [texts for texts in others if is_japanese(texts) == is_japanese(list(own.text))]  # another script is easy

    def auroc(score: Any) -> Any:
        marks = ([True] * len(own) + [False] * len(texts) for texts in alike)
        return np.mean(
            [roc_auc_score(mark, score([*own.text, *texts])) for mark, texts in zip(marks, alike, strict=True)]
        )

    unsure = model.predict(own.text).count("unsure") / len(own)
    return [auroc(model.familiarity), auroc(lambda texts: model.predict_proba(texts).max(axis=1)), unsure]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", type=Path)
    parser.add_argument(
        "--others", nargs="+", type=Path, required=True, help="corpora, whose test texts are off the topic"
    )
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--embeddings", action="append")
    options = parser.parse_args()
    others = [read_split(corpus, "test")[0][:1000] for corpus in options.others]
    means = (
        np.mean([measure(data, others, seed, options.embeddings) for seed in range(options.seeds)], 0)
        for data in options.data
    )
    rows = (
        [data.name, *(f"{100 * value:.1f}" for value in found)] for data, found in zip(options.data, means, strict=True)
    )
    print_table(["model", "by familiarity", "by top probability", "own texts unsure %"], rows)
