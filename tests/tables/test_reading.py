"""Every ordinary form of a table gives the rows of the clean one."""

import csv
import json

import datasets
import openpyxl
import pandas as pd
import pytest
from sheets import delimited, read, workbook, written

from hf_textclf import TextClfError

ROWS = [
    ("①㈱宛の請求", "請求"),
    ('届かない\n至急, "本当に"', "配送"),
    ("null", "NA"),
    ("請求書; 再発行", "請求"),
    ("まだ来ない", "01"),
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp932", "utf-16", "utf-16-le", "euc_jis_2004"])
@pytest.mark.parametrize("separator", [",", "\t", ";", "|"])
def test_encodings_and_separators(tmp_path, encoding, separator):
    assert read(written(tmp_path, delimited([("本文", "分類"), *ROWS], delimiter=separator), encoding=encoding)) == ROWS


@pytest.mark.parametrize(
    "rows",
    [
        [("Tickets, March",), (), (" TEXT ", "Label"), *ROWS[:2], (), ("", ""), *ROWS[2:], ()],
        [("Exported", "2024-03-01"), ("text", "label"), *ROWS],
        [("text", "label", "", ""), *((*row, "", "") for row in ROWS)],
        [("", "Category", "Message"), *((index, label, text) for index, (text, label) in enumerate(ROWS))],
        [("text", "label"), *ROWS[:2], ("text", "label"), *ROWS[2:], ("total: 5", "")],
    ],
    ids=["title and empty rows", "two-cell title", "empty columns", "index and other names", "joined exports"],
)
@pytest.mark.parametrize("ending", ["\r\n", "\n", "\r", "xlsx"])
def test_layouts(tmp_path, rows, ending):
    if ending == "xlsx":
        assert read(workbook(tmp_path / "data.xlsx", data=rows)) == ROWS
    else:
        assert read(written(tmp_path, delimited(rows, lineterminator=ending, quoting=csv.QUOTE_ALL))) == ROWS


def test_typed_and_scripted_files(tmp_path):
    assert read(written(tmp_path, 'text, label\n"a, b", x\nc d, y\n')) == [("a, b", "x"), ("c d", "y")]
    assert read(written(tmp_path, 'text\tlabel\n"open\tx\nb\ty\nshut"\tx\n', "a.tsv")) == [
        ('"open', "x"),
        ("b", "y"),
        ('shut"', "x"),
    ]
    headerless = [
        ("how are you", "question"),
        ("who is it", "question"),
        ("it is me", "other"),
        ("all is well", "other"),
    ]
    assert read(written(tmp_path, delimited(headerless))) == headerless


def test_japanese_that_starts_late_in_a_file(tmp_path):
    content = "text,label\n" + "plain words,a\n" * 30_000 + "請求書が届きません,b\n"
    assert read(written(tmp_path, content, encoding="cp932"))[-1] == ("請求書が届きません", "b")


def test_other_containers(tmp_path):
    frame = pd.DataFrame(ROWS, columns=["text", "label"])
    frame.to_parquet(tmp_path / "d[1].parquet")
    frame.to_json(tmp_path / "lines.jsonl", orient="records", lines=True)
    frame.to_json(tmp_path / "lines.json", orient="records", lines=True)
    frame.to_json(tmp_path / "array.json", orient="records", indent=2)
    frame.to_json(tmp_path / "columns.json")
    written(tmp_path, json.dumps({"data": frame.to_dict("records")}), "wrapped.json")
    written(tmp_path, delimited([("本文", "分類"), *ROWS], delimiter="\t"), "unicode.txt", "utf-16")
    dataset = datasets.Dataset.from_pandas(frame)
    for source in (
        *tmp_path.iterdir(),
        frame,
        dataset,
        datasets.DatasetDict(train=dataset.class_encode_column("label")),
    ):
        assert read(source) == ROWS, source


def test_fasttext_lines_and_class_folders(tmp_path):
    expected = [("one, two", "a"), ("three", "b")]
    assert read(written(tmp_path, "__label__a one, two\n\nthree __label__b\n", "train.txt")) == expected
    for text, label in expected:
        (tmp_path / "classes" / label).mkdir(parents=True)
        written(tmp_path, text, f"classes/{label}/1.txt")
    written(tmp_path, "junk", "classes/a/.DS_Store")
    assert read(tmp_path / "classes") == expected


def test_the_published_systems_files(tmp_path):
    written(tmp_path, "label\n1\n0\n", "labels.csv")
    assert read(written(tmp_path, 'sentence\n"Well, why?"\nSo, it is.\n', "features.csv")) == [
        ("Well, why?", "1"),
        ("So, it is.", "0"),
    ]
    assert read(written(tmp_path, "1,5,10,0,0\n0,7,0,0,0\n")) == [("5 10", "1"), ("7", "0")]


def test_columns_are_joined_and_what_was_left_out_is_said(tmp_path, notes):
    path = written(tmp_path, "id,件名,本文,分類\n1,至急,届かない,配送\n2,,,配送\n3,a,b,\n4,,請求書,請求\n")
    assert read(path) == [("至急\n届かない", "配送"), ("請求書", "請求")]
    for expected in ("text from '件名' + '本文', label from '分類'", "no text: row 3", "no label: row 4"):
        assert expected in notes.text


def test_a_merged_label_belongs_to_all_its_rows(tmp_path):
    book = openpyxl.load_workbook(
        workbook(tmp_path / "a.xlsx", data=[("text", "label"), ("a", "x"), ("b",), ("c", "y")])
    )
    book["data"].merge_cells("B2:B3")
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx") == [("a", "x"), ("b", "x"), ("c", "y")]


def test_sheets(tmp_path):
    table = [("text", "label"), ("a", 4.0), (12, "4"), ("c", 5)]
    assert read(workbook(tmp_path / "one.xlsx", notes=[("read me",)], data=table)) == [
        ("a", "4"),
        ("12", "4"),
        ("c", "5"),
    ]
    two = workbook(tmp_path / "two.xlsx", march=table, april=table[:2])
    assert read(two, sheet="april") == [("a", "4")]
    with pytest.raises(TextClfError, match="--sheet 'march' or --sheet 'april'"):
        read(two)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "text,label\n", "no rows"),
        ("a.csv", "text\nhello\n", "no label column"),
        ("a.csv", "text,label\nwell, no,x\nb,y\nc,y\n", "row 2: found 3 cells"),
        ("a.csv", 'text,label\na,x\n"open,y\nb,x\n', "line 3.*quote"),
        ("a.csv", "body,message,label\na,b,x\n", "body, message.*--text-column"),
        ("a.csv", "text,category,topic\na,b,x\n", "category, topic.*--label-column"),
        ("a.csv", "text,label\n" + "".join(f"words,T-{i}\n" for i in range(50)), "looks like an id"),
        ("a.csv", "text,label\n" + "a" * 1_000_001 + ",x\n", "row 2.*limit is 1,000,000"),
        ("a.csv", "a" * 10_000_001, "over 10,000,000"),
        ("a.jsonl", '{"text": "a", "label": "x"}\n{"text": \n', "line 2: not valid JSON"),
        ("a.xlsx", "text,label\n", "cannot be opened as a workbook"),
        ("a.parquet", "text,label\n", "cannot be read as Parquet"),
    ],
    ids=lambda value: value[:24],
)
def test_what_cannot_be_read_names_its_cause(tmp_path, name, content, message):
    with pytest.raises(TextClfError, match=message):
        read(written(tmp_path, content, name))
