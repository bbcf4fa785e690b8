"""A large CSV to a labelled CSV: beside pandas with fastText, and as a whole command."""

import argparse
import itertools
import tempfile
from pathlib import Path

import pandas as pd
from common import median_seconds, print_table, read_split, run_python, trained
from rivals import load_fasttext

from hf_textclf import TextClassifier, predict_file


def measure(corpus: Path, count: int, scratch: Path) -> list[str]:
    texts, source, output = read_split(corpus, "train")[0], scratch / "in.csv", scratch / "out.csv"
    rows = pd.DataFrame({"id": range(count), "text": list(itertools.islice(itertools.cycle(texts), count))})
    rows.to_csv(source, index=False)
    ours, theirs = (trained(corpus, name, reuse=True, briefly=name != "cnn-0")[0] for name in ("cnn-0", "fastText"))
    model, fasttext = TextClassifier.from_pretrained(ours), load_fasttext(theirs)

    def with_pandas() -> None:
        rows = pd.read_csv(source, keep_default_na=False)
        rows.assign(label=fasttext(rows.text.tolist())).to_csv(output, index=False)

    took = median_seconds({"ours": lambda: predict_file(model, source, output), "pandas": with_pandas}, 2)
    seconds, megabytes = run_python("-m", "hf_textclf", "predict", ours, "--input", source, "--output", output)
    rates = [f"{count / took[name]:,.0f}" for name in ("ours", "pandas")]
    return [corpus.name, *rates, f"{took['pandas'] / took['ours']:.1f}", f"{seconds:.1f} s, {megabytes:.0f} MB"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        header = ["", "ours, rows/s", "pandas with fastText", "ratio", "our command"]
        print_table(header, (measure(corpus, options.rows, Path(folder)) for corpus in options.corpora))
