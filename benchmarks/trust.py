"""How far a model's other outputs can be trusted: calibration, parity with torch, explanations and the audit."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from common import print_table, read_split, trained
from scipy.special import softmax

import hf_textclf
from hf_textclf import TextClassifier
from hf_textclf.runtime.tokenizing import Tokens
from hf_textclf.runtime.torch_network import TorchNetwork, torch_model


def largest_gap(model: TextClassifier, texts: list[str]) -> float:
    """From torch's probabilities, on the ids that `tokenizers` gives."""
    tokens = Tokens.from_rows([found.ids for found in model.tokenizer.reference.encode_batch(texts)])
    return np.abs(
        softmax(TorchNetwork(torch_model(model.checkpoint)).logits(tokens), 1) - model.predict_proba(texts)
    ).max()


def score_drops(model: TextClassifier, texts: list[str]) -> np.ndarray:
    """How far the answer's probability falls without a fifth of the spans: the strongest, and random ones."""
    rng, drops = np.random.default_rng(0), []
    for text in texts:
        spans = sorted(model.explain(text), key=lambda span: -span["weight"])
        versions = [text]
        for ranked in (spans, rng.permutation(spans)):
            gone = {at for span in ranked[: len(spans) // 5 or 1] for at in range(span["start"], span["end"])}
            versions.append("".join(character for at, character in enumerate(text) if at not in gone))
        probabilities = model.predict_proba(versions)
        drops.append(probabilities[0].max() - probabilities[1:, probabilities[0].argmax()])
    return np.mean(drops, axis=0)


def flips_found(corpus: Path) -> float:
    """With 5% of the labels changed at random, the share of as many top suspects that are those rows."""
    (texts, labels), rng = read_split(corpus, "train"), np.random.default_rng(1)
    names, flipped = sorted(set(labels)), rng.choice(len(texts), len(texts) // 20, replace=False)
    for row in flipped:
        labels[row] = str(rng.choice([name for name in names if name != labels[row]]))
    suspects = hf_textclf.audit(pd.DataFrame({"text": texts, "label": labels}))["suspects"]
    return np.isin([suspect["row"] - 1 for suspect in suspects[: len(flipped)]], flipped).sum() / len(flipped)


def measure(corpus: Path, options: argparse.Namespace) -> list[str]:
    folders = [trained(corpus, f"cnn-{seed}", reuse=True, seed=seed)[0] for seed in range(options.seeds)]
    model, texts = TextClassifier.from_pretrained(folders[0]), read_split(corpus, "test")[0]
    error = np.mean([hf_textclf.evaluate(folder, corpus)["calibration_error"] for folder in folders])
    drops = (f"{drop:.2f}" for drop in score_drops(model, texts[:200]))
    return [
        corpus.name,
        f"{error:.3f}",
        f"{largest_gap(model, texts):.5f}",
        *drops,
        f"{flips_found(corpus):.0%}" if options.flips else "",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--seeds", type=int, default=1, help="to average the calibration error over")
    parser.add_argument("--flips", action="store_true", help="also audit a copy with wrong labels")
    options = parser.parse_args()
    header = ["corpus", "calibration error", "gap from torch", "drop, top spans", "drop, random spans", "flips found"]
    print_table(header, (measure(corpus, options) for corpus in options.corpora))
