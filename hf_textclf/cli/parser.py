"""The command's arguments. Only those given are passed on, so defaults live with the functions."""

import argparse
import re
from collections.abc import Sequence
from dataclasses import fields
from typing import Any, NoReturn, get_args

from .. import __version__
from ..spec.errors import TextClfError
from ..spec.language import LANGUAGES
from ..spec.limits import MIN_ROWS
from ..spec.options import TOKEN_KINDS, TrainingOptions, flag
from ..spec.presets import PRESETS
from ..spec.read_options import ReadOptions

_DATA = "a file, a folder or a Hub dataset id"
_MODEL = "a model folder or a Hub id"
_OPTIONS = (*fields(ReadOptions), *fields(TrainingOptions))
_READING, _LABELS = ("reading",), ("reading", "labels")
# What most people need, and so what `--help` shows first.
_COMMON = ("text_column", "label_column", "multi_label", "architecture", "embeddings", "target_precision")
_TITLES = {
    "model": "the recipe",
    "reading": "reading a file",
    "labels": "reading labels",
    "input": "tokens and vectors",
    "network": "the network",
    "fitting": "fitting",
}
_TRAINING = ("model", *_LABELS, "input", "network", "fitting")


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(argument_default=argparse.SUPPRESS, allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        raise TextClfError(f"{message}. See `{self.prog} --help`.")


def parse(argv: list[str]) -> tuple[str, dict[str, Any]]:
    """The name of a function in `verbs`, and its keywords."""
    root, verbs = _parsers()
    for words in (2, 1):
        if (verb := " ".join(argv[:words])) in verbs:
            # Straight to the verb's parser, which can then take options between its positional arguments.
            return verb.replace(" ", "_"), _tidied(verbs[verb].parse_intermixed_args(argv[words:]))
    root.parse_args(argv or ["--help"])
    raise TextClfError("The verb must come first. See `hf-textclf --help`.")


def parse_option_set(text: str) -> dict[str, Any]:
    """`architecture=lstm lstm-size=64 no-ngrams`, as training options."""
    parser = _Parser(prog="hf-textclf compare")
    _add_options(parser, ("model", "input", "network", "fitting"))
    return _tidied(parser.parse_args([f"--{word.lstrip('-')}" for word in text.split()]))


def _tidied(namespace: argparse.Namespace) -> dict[str, Any]:
    arguments = vars(namespace)
    if "kernel_sizes" in arguments:
        arguments["kernel_sizes"] = tuple(width for widths in arguments["kernel_sizes"] for width in widths)
    return arguments


def widths(text: str) -> list[int]:
    return [] if text == "none" else [int(part) for part in re.split("[,+]", text)]


def _add_options(parser: argparse.ArgumentParser, groups: tuple[str, ...], leave_out: tuple[str, ...] = ()) -> None:
    for title in groups:
        group = parser.add_argument_group(_TITLES[title])
        for option in (o for o in _OPTIONS if o.metadata["group"] == title and o.name not in leave_out):
            kind, default = (get_args(option.type) or [option.type])[0], option.default
            how: dict[str, Any] = {"type": kind, "choices": option.metadata["choices"]}
            if kind is bool:
                how, default = {"action": argparse.BooleanOptionalAction}, "on" if default else None
            elif Sequence[str] in get_args(option.type):
                how = {"action": "append", "metavar": "NAME"}
            elif option.name == "kernel_sizes":
                how = {"type": widths, "nargs": "+", "metavar": "W"}
            elif not how["choices"]:
                how["metavar"] = "N" if kind is int else "X" if kind is float else "NAME"
            shown = "" if default is None else f" (default: {default})"
            place = parser if option.name in _COMMON else group
            place.add_argument(flag(option.name), help=option.metadata["help"] + shown, **how)


def _add_more_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--test", metavar="FILE", help="rows to score on (default: the data's test split, or validation rows)"
    )
    add = parser.add_argument_group("a report, more data, and carrying on").add_argument
    add("--report", metavar="DIR", help="also write DIR/report.html")
    add("--validation", metavar="FILE", help="rows to stop and calibrate on (default: cut from DATA)")
    add("--unlabelled", metavar="FILE", help="more texts without labels, to learn from")
    add("--from", dest="from_model", metavar="MODEL", help="continue from this model; its label ids stay")
    add("--resume", action="store_true", help="continue an interrupted run of the same command")


def _parsers() -> tuple[_Parser, dict[str, argparse.ArgumentParser]]:
    root = _Parser(prog="hf-textclf", description="Train and use small, fast CNN and LSTM text classifiers.")
    root.add_argument("--version", action="version", version=__version__)
    top = root.add_subparsers(metavar="VERB", required=True, prog=root.prog)
    verbs: dict[str, argparse.ArgumentParser] = {}

    def verb(name: str, usage: str, help: str, parent: Any = top, **positional: str) -> Any:
        parser = parent.add_parser(
            name.split()[-1],
            help=help,
            description=f"{help[0].upper()}{help[1:]}.",
            usage=f"%(prog)s {usage} [options]",
        )
        for key, text in positional.items():
            parser.add_argument(key, metavar=key.upper(), help=text)
        add = parser.add_argument_group("language").add_argument
        add("--language", choices=LANGUAGES, help="of messages and reports (default: the locale's)")
        verbs[name] = parser
        return parser.add_argument

    def prints_json(add: Any) -> None:
        add("--json", dest="as_json", action="store_true", help="print JSON Lines")

    def publishes(add: Any) -> None:
        add("--public", action="store_true", help="publish; otherwise the repo is private")
        add(
            "--example",
            dest="examples",
            action="append",
            metavar="TEXT",
            help="a text for the card and the demo; repeatable",
        )

    add = verb(
        "fill",
        "DATA --output FILE",
        "guess a sheet's blank labels, and rank the rows to check",
        data="a partly labelled file",
    )
    add(
        "--output",
        required=True,
        metavar="FILE",
        help="DATA with its blanks filled; in its own format, all else is kept",
    )
    add("--min-score", type=float, metavar="X", help="leave a guess blank if its score is lower")
    add("--model", metavar="MODEL", help="guess with this model, and train none")
    add("--output-dir", metavar="DIR", help="also save the model that is trained")
    prints_json(add)
    _add_more_data(verbs["fill"])

    add = verb("train", "DATA --output-dir DIR", "train a classifier on labelled texts", data=_DATA)
    add("--output-dir", required=True, metavar="DIR", help="where the model goes")
    prints_json(add)
    _add_more_data(verbs["train"])
    add = verbs["train"].add_argument_group("sharing").add_argument
    add("--report-to", action="append", metavar="NAME", help="log to tensorboard, or wherever Trainer can; repeatable")
    add("--push-to-hub", metavar="REPO", help="upload the model when it is done")
    publishes(add)

    add = verb("predict", "MODEL [TEXT ...]", "label texts, a file, or the lines of stdin", model=_MODEL)
    add("texts", nargs="*", metavar="TEXT", default=[], help="texts to label")
    add("--input", dest="data", metavar="FILE", help="a table, or a file with one text a line")
    add("--output", metavar="FILE", help="write the rows with their answers: .csv .tsv .xlsx .jsonl .json .parquet")
    add("--top-k", type=int, metavar="K", help="give the K likeliest labels")
    prints_json(add)

    add = verb("evaluate", "MODEL DATA", "score a model on labelled texts", model=_MODEL, data=_DATA)
    add("--report", metavar="DIR", help="also write DIR/report.html")
    add("--against", metavar="OLD", help="show what changed from this model; exit 1 on a real regression")
    add("--keep-seen", action="store_true", help="also score the rows that the model was trained on")
    prints_json(add)

    add = verb("explain", "MODEL TEXT", "show which words drove an answer", model=_MODEL, text="the text to explain")
    add("--label", help="the label to explain (default: the likeliest)")
    prints_json(add)

    add = verb("audit", "DATA", "find duplicates, conflicts and probably wrong labels", data=_DATA)
    add("--test", metavar="FILE", help="check these rows for overlap with DATA")
    add("--output", metavar="FILE", help="write the ranked suspects as a sheet")
    prints_json(add)

    add = verb(
        "compare", "DATA --preset A --preset B", "train several presets or option sets on the same splits", data=_DATA
    )
    add(
        "--preset",
        dest="presets",
        action="append",
        choices=["default", *PRESETS],
        metavar="NAME",
        help=f"repeatable: default, {', '.join(PRESETS)}",
    )
    add(
        "--set",
        dest="sets",
        action="append",
        metavar="OPTIONS",
        help='repeatable, such as "architecture=lstm no-ngrams"',
    )
    add("--study", choices=["widths", "sizes"], help="seven CNN widths; or accuracy by amount of data")
    add("--test", metavar="FILE", help="score on these rows")
    add("--folds", type=int, metavar="K", help="score by cross-validation")
    add("--test-share", type=float, metavar="X", help="otherwise, score on this random share (default: 0.2)")
    add("--seeds", type=int, metavar="N", help="repeat with N seeds (default: 1)")
    add("--chart", metavar="FILE", help="draw accuracy by epoch, or by amount of data: .svg or .png")
    prints_json(add)

    add = verb("search", "DATA --output-dir DIR", "search for a CNN's widths, filters and embedding size", data=_DATA)
    add("--output-dir", required=True, metavar="DIR", help="where the winner goes; the same command resumes")
    add("--time-budget", metavar="TIME", help="such as 90s, 10m or 2h (default: 10m)")
    add("--max-megabytes", type=float, metavar="MB", help="the largest model to accept")
    add("--test", metavar="FILE", help="rows for the winner's closing report; the search never sees them")
    prints_json(add)

    vectors = top.add_parser("vectors", help="train word vectors, or list a word's neighbours")
    actions = vectors.add_subparsers(metavar="ACTION", required=True, prog=vectors.prog)
    add = verb(
        "vectors train", "TEXTS --output FILE", "learn word2vec vectors from unlabelled text", actions, texts=_DATA
    )
    add("--output", required=True, metavar="FILE", help="word2vec format: binary if it ends in .bin, else text")
    add("--tokens", choices=TOKEN_KINDS, help="default: words, or subwords for Japanese")
    add("--method", choices=["cbow", "skip-gram"], help="default: skip-gram")
    for name, text in {
        "size": "dimensions (default: 200)",
        "window": "tokens on each side (default: 5)",
        "epochs": "default: 5",
        "min-rows": f"rows that a token must occur in (default: {MIN_ROWS})",
        "seed": "default: 0",
    }.items():
        add(f"--{name}", type=int, metavar="N", help=text)
    add = verb(
        "vectors similar",
        "SOURCE WORD",
        "list the nearest neighbours of a word",
        actions,
        source="a vector file, a model folder or a Hub id",
        word="a word or a character",
    )
    add("--count", type=int, metavar="N", help="default: 10")
    prints_json(add)

    add = verb("export", "MODEL --onnx DIR", "write the model as ONNX, and check it", model=_MODEL)
    add("--onnx", dest="output_dir", required=True, metavar="DIR", help="where the files go")

    add = verb(
        "push", "MODEL REPO_ID", "upload a model to the Hub", model="a model folder", repo_id="such as me/router"
    )
    add("--space", action="store_true", help="also create a demo Space of the same id")
    add("--license", metavar="ID", help="for the card, such as apache-2.0 (default: the last push's, or the vectors')")
    publishes(add)
    add("--hardware", metavar="NAME", help="of a new Space (default: the Hub's, or ZeroGPU if that needs a paid plan)")
    add("--allow-training", action="store_true", help="let the Space's visitors train on their own sheets")

    add = verb("serve", "MODEL", "answer over HTTP: POST /predict and GET /health", model=_MODEL)
    add("--host", metavar="H", help="default: 127.0.0.1, which only this machine can reach")
    add("--port", type=int, metavar="N", help="default: 8000; 0 takes a free one")

    add = verb("demo", "[MODEL ...]", "try models in the browser")
    add(
        "models",
        nargs="*",
        metavar="MODEL",
        default=[],
        help="shown side by side (default: train two on the bundled sample)",
    )
    add("--port", type=int, metavar="N", help="default: the first free one from 7860")
    add("--allow-training", action=argparse.BooleanOptionalAction, help="on uploaded sheets (default: on loopback)")
    add("--example", dest="examples", action="append", metavar="TEXT", help="a text to offer on the page; repeatable")

    for name, groups in {
        "fill": _TRAINING,
        "train": _TRAINING,
        "predict": _READING,
        "evaluate": _LABELS,
        "vectors train": _READING,
    }.items():
        _add_options(verbs[name], groups, ("ordered", "multi_label") * (name == "evaluate"))
    _add_options(verbs["audit"], ("model", *_LABELS), ("target_precision", "teacher"))
    _add_options(verbs["compare"], _TRAINING, ("preset",))
    _add_options(verbs["search"], _TRAINING, ("kernel_sizes", "num_filters", "embedding_size"))
    return root, verbs
