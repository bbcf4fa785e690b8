"""The header, the sheet, the columns and the encoding: chosen rightly, or asked for."""

import gzip
import json

import pytest
from sheets import ENGLISH, JAPANESE, delimited, read, workbook, written

from hf_textclf import TextClfError
from hf_textclf.spec.read_options import ReadOptions
from hf_textclf.tables.columns import choose_text_columns
from hf_textclf.tables.examples import load_examples
from hf_textclf.tables.sources import open_table

PEOPLE = ["Ann Lee", "Bob O'Neil", "José Núñez", "Dana Fox", "Eli van Dam", "Fay Wu"]
NUMBERED = [(f"{index:05}", *row) for index, row in enumerate(JAPANESE)]
TICKETS = [("id", "Customer wrote", "team"), *((index, *row) for index, row in enumerate(ENGLISH))]


def text_columns(source, **options):
    table = open_table(source, reading := ReadOptions(**options))
    return [table.columns[column] for column in choose_text_columns(table, reading)]


@pytest.mark.parametrize(
    "top",
    [
        [("番号", "お客様の声", "種")],
        [("お問い合わせ",), ("番号", "お客様の声", "種")],
        [("タイトル", "3月分"), ("区分", "レビュー"), ("番号", "お客様の声", "種")],
        [("3月に届いたお問い合わせの一覧です。",), (), ("", "お客様の声", "分類")],
        [("日時", "ご意見・ご要望をお聞かせください", "分類")],
        [("id", "本文", "分類"), ("ID", "Text", "Category")],
        [("受付", "お問い合わせ", ""), ("id", "本文", "分類")],
        [("番号", "本文", "分類"), ("Number", "What they wrote", "Team"), ("int", "string", "string")],
        [("Q10", "お客様の声", "Q12")],
        [(0, 1, 2)],
        [],
    ],
    ids=[
        "plain",
        "title",
        "two lines",
        "index",
        "a question",
        "translated",
        "grouped",
        "three rows",
        "codes as names",
        "pandas",
        "none",
    ],
)
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_the_header_is_found_by_shape(tmp_path, top, suffix):
    rows = [*top, *NUMBERED, ("00009", "使い方を教えてください。", "問い合わせ")]
    path = written(tmp_path, delimited(rows)) if suffix == "csv" else workbook(tmp_path / "a.xlsx", data=rows)
    assert read(path) == [*JAPANESE, ("使い方を教えてください。", "問い合わせ")]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.txt"])
def test_a_first_row_of_data_is_kept(tmp_path, name):
    rows = [("My card is 4111222233334444, please erase it", "privacy"), *ENGLISH]
    assert read(written(tmp_path, delimited(rows, delimiter="," if "csv" in name else "\t"), name)) == rows


@pytest.mark.parametrize(
    ("rows", "choices", "count"),
    [
        ([("I love the new app", "review"), *ENGLISH], "--header-row 1 .* --header-row 0", (0, 7)),
        ([("Subject", "Category"), *ENGLISH[:3], (), ("text", "label"), *ENGLISH], "--header-row 6 or .* 1", (6, 6)),
        ([*ENGLISH[:5], ("text", "label"), *ENGLISH], "--header-row 6 or --header-row 0", (6, 6)),
    ],
    ids=["a known word", "two tables", "sorted in"],
)
def test_two_readings_of_the_header_are_both_named(tmp_path, rows, choices, count):
    path = written(tmp_path, delimited(rows))
    with pytest.raises(TextClfError, match=choices):
        read(path)
    assert len(read(path, header_row=count[0])) == count[1]


def test_stray_quotes_swallow_no_rows(tmp_path):
    texts = ['"my monitor broke', "charged twice", "parcel late", 'screen is 27"', "cannot log in", "it came late"]
    rows = [(text, "xy"[index % 2]) for index, text in enumerate(texts)]
    for separator, name in ("\t", "a.tsv"), (",", "a.csv"):
        lines = ["Tickets", *(separator.join(row) for row in [("text", "label"), *rows])]
        written(tmp_path, "\n".join(lines), name)
    assert read(tmp_path / "a.tsv") == read(tmp_path / "a.csv", quotes=False) == rows
    with pytest.raises(TextClfError, match=r"line 3.*--quotes.*--no-quotes"):
        read(tmp_path / "a.csv")
    assert len(read(tmp_path / "a.csv", quotes=True)) == 3
    letter = [("Hello, there\nthanks", "x"), *rows[1:3]]
    assert read(written(tmp_path, delimited([("text", "label"), *letter]))) == letter


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        ({"Comment": ["", "called back"] * 3}, ["Reason"]),
        ({"content": ["email", "phone"] * 3}, ["Reason"]),
        ({"customer": PEOPLE, "From": PEOPLE}, ["Reason"]),
        ({"Answer": [f"Thank you for writing to us. {text} We are on it." for text, _ in ENGLISH]}, ["Reason"]),
        ({"Ship to": [f"{n} Long Street, Flat B, Upper Norwood, London" for n in range(6)]}, ["Reason"]),
        ({"Subject": ["Late parcel", "Double charge"] * 3}, ["Subject", "Reason"]),
        ({"text": [text[::-1] for text, _ in ENGLISH]}, ["text"]),
        ({"text": [""] * 6}, ["Reason"]),
        ({"Comment": [text.lower() for text, _ in ENGLISH]}, "Reason, Comment.*--text-column"),
        ({"Outcome": [text.lower() for text, _ in ENGLISH]}, "Reason, Outcome.*--text-column"),
    ],
)
def test_the_text_column_is_chosen_by_contents_and_name(tmp_path, others, expected):
    columns = {"id": range(6), "Reason": [text for text, _ in ENGLISH[:2]] * 3, **others}
    path = written(tmp_path, delimited([list(columns), *zip(*columns.values(), strict=True)]))
    if isinstance(expected, str):
        with pytest.raises(TextClfError, match=expected):
            text_columns(path)
    else:
        assert text_columns(path) == expected


def test_names_are_never_the_text(tmp_path):
    with pytest.raises(TextClfError, match="no text column"):
        text_columns(written(tmp_path, delimited([("id", "customer name"), *enumerate(PEOPLE)])))


def test_a_cover_a_list_or_a_hidden_sheet_does_not_win(tmp_path, notes):
    legend = [("Category", "Description"), ("billing", "Invoices and payments"), ("shipping", "Parcels and delivery")]
    cover = [("Please fill in one row for each ticket.",)]
    path = workbook(tmp_path / "a.xlsx", ["old"], cover=cover, old=TICKETS * 3, March=TICKETS, kinds=legend)
    assert read(path) == ENGLISH
    assert "sheet 'March'" in notes.text
    assert len(read(path, sheet="old", label_column="team")) == 18
    with pytest.raises(TextClfError, match=r"hidden sheet \(old\)"):
        read(workbook(tmp_path / "b.xlsx", ["old"], old=TICKETS))


def test_a_remembered_sheet_and_columns_settle_a_choice(tmp_path):
    both = [("id", "Customer wrote", "We said", "team", "channel")]
    both += [(index, text, text.lower(), label, "ab"[index % 2]) for index, (text, label) in enumerate(ENGLISH)]
    path = workbook(tmp_path / "a.xlsx", March=both[:3], Tanaka=both)
    layout = load_examples(path, ReadOptions(sheet="Tanaka", text_column="Customer wrote", label_column="team")).layout
    assert read(path, earlier=layout) == ENGLISH
    assert "Tanaka" not in repr(layout)


@pytest.mark.parametrize(
    ("encoding", "rows"),
    [
        ("cp932", [("ｶｲﾔｸ ｷﾎﾞｳ", "a"), ("ｾｲｷｭｳｼｮ ﾐﾁｬｸ", "b")]),
        ("cp932", [*ENGLISH * 20, JAPANESE[0]]),
        ("euc_jp", [(text, label) for (text, _), (_, label) in zip(ENGLISH, JAPANESE, strict=True)] + JAPANESE[:1]),
        ("iso2022_jp", JAPANESE),
        ("cp1252", [*ENGLISH, ("It’s £5 at the café", "billing")]),
        ("utf-8", [("😀😀😀 ♥♥ ★☆", "a"), ("\x1b[31mred\x1b[0m é", "b")]),
        ("utf-8", [("\x1b[31mred\x1b[0m", "a"), ("plain", "b")]),
        ("utf-8", [("a stray \0 é", "a"), *ENGLISH]),
        ("utf-16-be", ENGLISH),
    ],
)
def test_encodings_that_show_little(tmp_path, encoding, rows):
    path = written(tmp_path, delimited([("text", "label"), *rows]), encoding=encoding)
    (tmp_path / "data.CSV.gz").write_bytes(gzip.compress(path.read_bytes()))
    assert read(path) == read(tmp_path / "data.CSV.gz") == rows


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("gbk", "我的包裹还没有到，请帮我查一下。"), ("cp949", "택배가 아직 도착하지 않았습니다 ㅠㅠ")],
)
def test_other_encodings_are_asked_for(tmp_path, encoding, text):
    path = written(tmp_path, f"text,label\n{text},a\n", encoding=encoding)
    with pytest.raises(TextClfError, match="--encoding"):
        read(path)
    assert read(path, encoding=encoding) == [(text, "a")]


def test_a_broken_gzip_file(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(delimited(ENGLISH).encode())[:-20])
    with pytest.raises(TextClfError, match="not a whole gzip file"):
        read(tmp_path / "a.csv.gz")


def test_json_layouts(tmp_path):
    records = [{"text": text, "label": label} for text, label in ENGLISH]
    for document in (
        {"message": "ok", "meta": {"page": 1}, "data": {"items": records}},
        {"schema": {"fields": [{"name": "text"}]}, "data": records},
        {f"t{index}": record for index, record in enumerate(records)},
        {"text": [text for text, _ in ENGLISH], "label": [label for _, label in ENGLISH]},
        [("text", "label"), *ENGLISH],
    ):
        assert read(written(tmp_path, json.dumps(document, indent=1), "a.json")) == ENGLISH, document
    path = written(tmp_path, json.dumps({"old": records[:2], "new": records}), "a.json")
    with pytest.raises(TextClfError, match=r"old, new.*--split"):
        read(path)
    assert read(path, split="new") == ENGLISH


def test_class_folders_inside_splits(tmp_path):
    for index, (text, label) in enumerate(ENGLISH):
        written(tmp_path, text, f"{'train' if index < 4 else 'test'}/{label}/{index}.txt")
    for name in ("unsup/0.txt", "billing/LICENSE.txt", "billing/._1.txt", "urls.txt", "__MACOSX/billing/1.txt"):
        written(tmp_path, "not a labelled text", f"train/{name}")
    assert sorted(read(tmp_path)) == sorted(ENGLISH[:4])
    assert sorted(read(tmp_path, split="test")) == sorted(ENGLISH[4:])


def test_a_class_may_be_called_train(tmp_path):
    for label in ("bus", "train"):
        written(tmp_path, f"by {label}", f"{label}/1.txt")
    assert read(tmp_path) == [("by bus", "bus"), ("by train", "train")]


def test_a_lone_test_file_is_not_trained_on(tmp_path):
    written(tmp_path, delimited(TICKETS), "test.csv")
    with pytest.raises(TextClfError, match=r"no split 'train'.*--split"):
        read(tmp_path)
    assert len(load_examples(tmp_path, default_split="test")) == len(read(tmp_path, split="test")) == 6
