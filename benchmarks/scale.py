"""Time and peak memory at a tenth and at the whole of 1,297,697 rows, grown from a smaller corpus.

Each grown row is the start of one text joined to the end of another with the same label.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from common import print_table, read_split, run_python


def grow(texts: list[str], labels: list[str], rows: int) -> pd.DataFrame:
    rng, source = np.random.default_rng(0), pd.DataFrame({"text": texts, "label": labels})
    grown = source.sample(rows, replace=True, random_state=rng, ignore_index=True)
    ends = grown.groupby("label").text.transform(lambda group: rng.permutation(group.to_numpy()))
    return grown.assign(
        text=[start[: len(start) * 2 // 3] + end[len(end) // 3 :] for start, end in zip(grown.text, ends, strict=True)]
    )


def measure(corpus: Path, most: int, scratch: Path) -> Iterator[list[str]]:
    source = read_split(corpus, "train")
    for rows in (most // 10, most):
        grow(*source, rows).to_csv(data := scratch / "data.csv", index=False)
        training = run_python("-m", "hf_textclf", "train", data, "--output-dir", scratch / "model")
        labelling = run_python(
            "-m", "hf_textclf", "predict", scratch / "model", "--input", data, "--output", scratch / "out.csv"
        )
        yield [f"{rows:,}", *(f"{figure:,.0f}" for figure in (*training, *labelling))]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--rows", type=int, default=1_297_697)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            ["rows", "train s", "train MB", "predict s", "predict MB"],
            measure(options.corpus, options.rows, Path(scratch)),
        )
