"""Corpora, trained models and timing, shared by the benchmarks."""

import json
import logging
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from rivals import CACHE, RIVALS, distilled_table

import hf_textclf
from hf_textclf.tables.examples import load_examples
from hf_textclf.vocabulary.scripts import is_japanese

logging.getLogger("hf_textclf").setLevel(logging.ERROR)


def read_split(corpus: Path, split: str) -> tuple[list[str], list[str]]:
    examples = load_examples(corpus, default_split=split)
    return examples.texts(), list(map(examples.labels.describe, examples.targets))


def trained(corpus: Path, system: str, *, reuse: bool, briefly: bool = False, **options: Any) -> tuple[Path, float]:
    """A rival's model, or else ours with `options`: its folder, and the seconds that training took.

    `briefly` is for timing alone: a rival that has no model yet learns from a sample.
    """
    folder = CACHE / "models" / corpus.resolve().name / system.replace(" ", "")
    if briefly and system in RIVALS and not folder.with_suffix(".seconds").exists():
        folder = folder.with_name(folder.name + "-brief")
    record = folder.with_suffix(".seconds")
    if not (reuse and record.exists()):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        texts, labels = read_split(corpus, "train")
        if briefly:
            step = 1 + max(len(texts) // 12_000, sum(map(len, texts)) // 1_500_000)
            texts, labels = texts[::step], labels[::step]
        japanese = is_japanese(texts)
        if system == "model2vec":
            distilled_table(japanese)
        start = time.perf_counter()
        if system in RIVALS:
            RIVALS[system][0](texts, labels, japanese, folder)
        else:
            hf_textclf.train(next(corpus.glob("train.*")), output_dir=folder, **options)
        record.write_text(json.dumps(time.perf_counter() - start))
    return folder, json.loads(record.read_text())


def median_seconds(jobs: dict[str, Callable[[], Any]], budget: float = 3.0, pause: float = 0.2) -> dict[str, float]:
    """Time the jobs in turns, so that a noisy moment hits all alike. Each gets about `budget` seconds."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(5):
        for name, job in jobs.items():
            if sum(times[name]) > 2 * budget:
                continue
            if not times[name]:
                job()  # warm up
            time.sleep(pause)  # the last job's threads may still be spinning, and would take a core from this one
            until = time.perf_counter() + budget / 5
            while (start := time.perf_counter()) < until:
                job()
                times[name].append(time.perf_counter() - start)
    return {name: statistics.median(found) for name, found in times.items()}


def run_python(*arguments: Any, **env: str) -> tuple[float, float]:
    """A fresh process's seconds, and its peak memory in MB. Linux only."""
    # Started from a small parent, because a child's peak begins at its parent's size.
    meter = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    command = [sys.executable, "-c", meter, sys.executable, *map(str, arguments)]
    seconds, megabytes = subprocess.check_output(command, env=os.environ | env).split()
    return float(seconds), float(megabytes)


def print_table(header: list[str], rows: Iterable[list[Any]]) -> None:
    for row in (header, ["---"] * len(header)):
        print("|", " | ".join(row), "|")
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()
