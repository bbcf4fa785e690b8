"""Each verb: call the public function, then show its result. Imports wait until a verb needs them."""

import codecs
import io
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import hf_textclf as api

from ..spec.errors import TextClfError
from ..spec.limits import MAX_TEXT_CHARACTERS, text_too_long
from ..spec.read_options import ReadOptions
from ..support.files import refuse_to_overwrite
from ..support.log import results, silenced
from . import display
from .parser import parse_option_set


def fill(as_json: bool = False, **arguments: Any) -> None:
    from ..studies.filling import fill_sheet

    counts, summary, _ = fill_sheet(**arguments)
    display.filling(counts, summary, as_json)


def train(as_json: bool = False, **arguments: Any) -> None:
    _train_with(api.train, as_json, arguments)


def search(as_json: bool = False, **arguments: Any) -> None:
    _train_with(api.search, as_json, arguments)


def predict(
    model: str,
    texts: list[str],
    data: Any = None,
    output: str | None = None,
    top_k: int = 1,
    as_json: bool = False,
    **reading: Any,
) -> None:
    from ..studies.labelling import LabelledTable
    from ..tables.sources import is_data_file
    from ..tables.table import Table

    if texts and data:
        raise TextClfError("Give texts or --input, not both.")
    if files := [text for text in texts if os.path.isfile(text) and is_data_file(text)]:
        raise TextClfError(f"{files[0]} is a file. To label its rows, pass it as --input {files[0]}.")
    if output and not (texts or data):
        refuse_to_overwrite(output, [Path("/dev/stdin")])
    classifier = api.TextClassifier.from_pretrained(model, warm=False)
    batches = [texts] if texts else _stdin_batches(reading.get("encoding", "utf-8-sig"))
    if output:
        lines = ([text] for batch in batches for text in batch)
        count = api.predict_file(
            classifier, data or Table("the input", ["text"], enumerate(lines, 1)), output, top_k=top_k, **reading
        )
        display.note(f"Wrote {count:,} rows to {output}.")
    elif data:
        for *_, answers in LabelledTable(classifier, data, ReadOptions(**reading)).batches():
            display.rows(answers.columns(top_k, as_cells=not as_json), as_json)
    else:
        for batch in batches:
            display.rows(classifier.answer(batch).columns(top_k, as_cells=not as_json), as_json)


def evaluate(as_json: bool = False, **arguments: Any) -> int:
    scores = api.evaluate(**arguments)
    display.scores(scores, as_json)
    return int(scores.get("against", {}).get("regression", False))


def explain(model: str, text: str, label: str | None = None, as_json: bool = False) -> None:
    classifier = api.TextClassifier.from_pretrained(model, warm=False)
    spans = classifier.explain(text, label=label)
    [answer] = classifier(text) if label is None else [a for a in classifier(text, top_k=None) if a["label"] == label]
    display.explanation(text, answer, spans, as_json)


def audit(as_json: bool = False, **arguments: Any) -> None:
    display.findings(api.audit(**arguments), as_json)


def compare(sets: Sequence[str] = (), as_json: bool = False, **arguments: Any) -> None:
    results = api.compare(variants={text: parse_option_set(text) for text in sets}, **arguments)
    display.comparison(results, by_epoch=arguments.get("study") == "widths", as_json=as_json)


def vectors_train(**arguments: Any) -> None:
    api.train_vectors(**arguments)


def vectors_similar(as_json: bool = False, **arguments: Any) -> None:
    words, similarities = zip(*api.similar_words(**arguments), strict=True)
    display.rows({"word": list(words), "similarity": [round(value, 4) for value in similarities]}, as_json)


def export(**arguments: Any) -> None:
    print(api.export_onnx(**arguments))


def push(**arguments: Any) -> None:
    print(api.push(**arguments))


def serve(**arguments: Any) -> None:
    api.serve(**arguments)


def demo(models: list[str], **arguments: Any) -> None:
    api.launch_demo(*models, **arguments)


def _train_with(function: Any, as_json: bool, arguments: dict[str, Any]) -> None:
    with silenced(results):
        report = function(**arguments).checkpoint.report
    if report.scores:  # under torchrun, only the writer has one
        display.training_result(report, as_json)


def _stdin_batches(encoding: str) -> Iterator[list[str]]:
    """Whatever lines have arrived: thousands from a file, or one from a person or a program awaiting its answer."""
    stream: Any = sys.stdin.buffer
    if sys.stdin.isatty():
        display.note("Type one text a line. Ctrl-D ends.")
    try:
        decoder, unfinished = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), True), ""
        while block := stream.read1(1 << 18):
            *lines, unfinished = (unfinished + decoder.decode(block)).split("\n")
            if len(unfinished) > MAX_TEXT_CHARACTERS:
                raise text_too_long("A line of stdin", len(unfinished))
            yield lines
        if unfinished := unfinished + decoder.decode(b"", final=True):
            yield [unfinished.removesuffix("\n")]
    except (UnicodeError, LookupError) as error:
        raise TextClfError(f"stdin cannot be read as {encoding} ({error}). Pass --encoding, or use --input.") from error
