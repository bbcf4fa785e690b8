"""`serve` over loopback: one client's wait for an answer, then many clients at once, with every answer checked."""

import argparse
import http.client
import itertools
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from common import print_table, read_split, trained

from hf_textclf import TextClassifier


def ask(port: int, cases: list[tuple[str, Any]], seconds: float) -> list[tuple[float, bool]]:
    """Each request's seconds, and whether its answer was the expected one."""
    found, until = [], time.perf_counter() + seconds
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        for text, expected in itertools.cycle(cases):
            if (start := time.perf_counter()) > until:
                break
            connection.request("POST", "/predict", json.dumps({"inputs": text}).encode())
            answer = json.loads(connection.getresponse().read())
            found.append((time.perf_counter() - start, answer == [expected]))
    return found


def row(port: int, cases: list[tuple[str, Any]], clients: int, seconds: float) -> list[Any]:
    with ThreadPoolExecutor(clients) as pool:
        each = pool.map(lambda client: ask(port, cases[client::clients], seconds), range(clients))
        waits, right = np.array([request for found in each for request in found]).T
    milliseconds = [f"{1000 * wait:.2f}" for wait in np.quantile(waits, [0.5, 0.99])]
    return [clients, f"{len(waits):,}", f"{len(waits) / seconds:,.0f}", *milliseconds, int((right == 0).sum())]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--seconds", type=float, default=60, help="for the many clients")
    options = parser.parse_args()
    folder, texts = trained(options.corpus, "cnn-0", reuse=True)[0], read_split(options.corpus, "test")[0]
    cases = list(zip(texts, TextClassifier.from_pretrained(folder)(texts), strict=True))
    command = [sys.executable, "-m", "hf_textclf", "serve", str(folder), "--port", "0", "--language", "en"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(server.stderr.readline().split()[2].rpartition(":")[2])
            header = ["clients", "requests", "a second", "median ms", "99th percentile", "errors or wrong"]
            print_table(header, (row(port, cases, *load) for load in ((1, 3), (50, options.seconds))))
        finally:
            server.terminate()
