"""A large file goes through Arrow, and must give the very bytes, notes and errors that going row by row gives."""

import csv
import io

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import sample

from hf_textclf import TextClfError, predict_file
from hf_textclf.spec.read_options import ReadOptions
from hf_textclf.support.log import Listener, heard_by
from hf_textclf.tables import blocks, delimited
from hf_textclf.tables.sources import open_table
from hf_textclf.tables.table import Block

TEXTS = sample("ja").text[:12].tolist()
CELLS = [
    "",
    " ",
    "　",
    "\x1c",
    "a,b",
    "a\tb",
    'say "hi"',
    '"',
    "one\ntwo",
    "a\r\nb",
    "=1+1",
    "＠SUM(A1)",
    "-5円",
    "\0",
    "NA",
]
RAW_LINES = ["", ",", "9", '9,"open', '9,"a"b', '9,5" disk', "9,a,b", "\ufeff9,a", '9,"a\n10,b"', " , "]
cells = st.sampled_from(TEXTS) | st.sampled_from(CELLS)
lines = st.lists(st.lists(cells, min_size=2, max_size=2) | cells.map(lambda text: ["7", text]), max_size=25)


def outcome(model, path, output, least_bytes, **options):
    warnings = []
    with pytest.MonkeyPatch.context() as patch, heard_by(Listener(warnings.append, print)):
        patch.setattr(delimited, "BLOCKS_FROM_BYTES", least_bytes)
        patch.setattr(blocks, "_BLOCK_CHARACTERS", 60)
        patch.setattr("hf_textclf.tables.table.SAMPLE_ROWS", 10)
        try:
            predict_file(model, path, output, **options)
        except TextClfError as error:
            return str(error)
    return output.read_bytes(), [warning for warning in warnings if "unlike" not in warning]


@settings(max_examples=120)
@given(
    lines,
    st.lists(st.tuples(st.integers(0, 25), st.sampled_from(RAW_LINES)), max_size=2),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([(",", "utf-8-sig", ".csv"), ("\t", "utf-16", ".tsv"), (",", "utf-8", ".jsonl")]),
    st.booleans(),
)
def test_any_delimited_file(router, tmp_path, rows, raw, end, form, is_one_column):
    def line(row):
        csv.writer(text := io.StringIO(), delimiter=separator).writerow(row[is_one_column:])
        return text.getvalue().removesuffix("\r\n")

    separator, encoding, suffix = form
    body = list(map(line, rows))
    for place, text in raw:
        body.insert(place, text.replace(",", separator))
    head = map(line, [["id", "text"], *enumerate(TEXTS)])
    (path := tmp_path / "in.csv").write_bytes(end.join([*head, *body]).encode(encoding))
    by_block, by_row = (outcome(router, path, tmp_path / f"out{suffix}", least) for least in (0, 10**9))
    assert by_block == by_row


def test_a_plain_file_does_go_by_block_to_its_end(router, tagger, tmp_path, monkeypatch):
    rows = pd.DataFrame({"subject": ["", *CELLS[4:]] * 20, "body": TEXTS * 20})
    rows.to_csv(path := tmp_path / "in.csv", index=False)
    for model in (router, tagger):
        options = {"top_k": 2, "text_column": ["subject", "body"]}
        by_block, by_row = (outcome(model, path, tmp_path / "out.csv", least, **options) for least in (0, 10**9))
        assert by_block == by_row
        assert by_block[0].count(b"\r\n") > 240
    monkeypatch.setattr(delimited, "BLOCKS_FROM_BYTES", 0)
    monkeypatch.setattr(blocks, "_BLOCK_CHARACTERS", 60)
    batches = list(open_table(path, ReadOptions()).blocks_then_batches())
    assert {type(batch) for batch in batches} == {Block}
    assert [row for batch in batches for row in batch.rows()] == rows.values.tolist()


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize("extra", [{}, {"amount": 1.0}])
def test_parquet(router, tmp_path, suffix, extra):
    rows = pd.DataFrame({"id": pd.array([None, *range(-5, 7)], "Int64"), "text": [*TEXTS, None], **extra})
    rows.to_parquet(path := tmp_path / "in.parquet")
    by_row = open_table(path, ReadOptions())
    by_row.read_blocks = None
    outputs = [tmp_path / f"{name}{suffix}" for name in "ab"]
    for data, output in zip((path, by_row), outputs, strict=True):
        predict_file(router, data, output)
    first, second = (
        pd.read_parquet(found).to_json() if suffix == ".parquet" else found.read_bytes() for found in outputs
    )
    assert first == second
