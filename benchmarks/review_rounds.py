"""Whether checking the rows that `fill` ranks first teaches more than checking random ones.

A sheet of up to 4,000 training rows starts with 200 labels (400 with over 30 classes), and gains 50 in each
round. The last model is scored on the test file, and on the rows that are still blank.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import print_table, read_split

import hf_textclf

CHECKED = 50


def simulate(corpus: Path, seed: int, follows_ranking: bool, rounds: int) -> tuple[float, float]:
    rows = pd.DataFrame(dict(zip(("text", "label"), read_split(corpus, "train"), strict=True)))
    rows = rows.sample(frac=1, random_state=seed, ignore_index=True)[:4000]
    is_known = rows.index < (400 if rows.label.nunique() > 30 else 200) + rounds * CHECKED * (not follows_ranking)
    with tempfile.TemporaryDirectory() as folder:
        output, model = Path(folder, "filled.parquet"), Path(folder, "model")
        for rounds_left in range(rounds * follows_ranking, -1, -1):
            hf_textclf.fill(
                rows.assign(label=rows.label.where(is_known, "")), output, output_dir=model, seed=seed, language="en"
            )
            filled = pd.read_parquet(output)[~is_known]
            is_known[filled.nsmallest(CHECKED * bool(rounds_left), "check_order").index] = True
        return hf_textclf.evaluate(model, corpus)["accuracy"], np.mean(filled.label == rows.label[filled.index])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=4)
    options = parser.parse_args()

    def row(corpus: Path, way: str) -> list[str]:
        means = np.mean(
            [simulate(corpus, seed, way == "ranked", options.rounds) for seed in range(options.seeds)], axis=0
        )
        return [corpus.name, way, *(f"{100 * mean:.1f}" for mean in means)]

    header = ["corpus", "rows checked", "test accuracy %", "of the filled rows %"]
    print_table(header, (row(corpus, way) for corpus in options.corpora for way in ("random", "ranked")))
