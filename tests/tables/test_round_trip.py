"""Every row that goes in comes out once, in order, with its cells unchanged; or the file is refused."""

import datetime
import gzip
import json
import random
import zipfile

import openpyxl
import pandas as pd
import pytest
import xlsxwriter
from sheets import ENGLISH, JAPANESE, delimited, rows_of, workbook, written

from hf_textclf import TextClfError, predict_file

CELLS = [
    *"007 1001 1.50 1e5 NA null TRUE - -500円 +81-90-1234-5678 @tanaka 2025/3/1 09:30 ①㈱ ﾊﾟｽ #N/A".split(),
    *"text label category review 本文 分類 問い合わせ <r>a</r> _x0041_ 12345678901234567890".split(),
    *["", "", " padded ", 'a 5" nail', '"quoted"', '"open', "a,b", "a;b|c", "a\tb", "two\nlines", "- a bullet"],
]
TITLES = [[], [["Category"]], [["お問い合わせ"], []], [["Exported", "2025-04-01"], []], [[], []]]


def write_input(path, title, header, rows, rng):
    records = [dict(zip(header, row, strict=True)) for row in rows]
    if path.suffix == ".xlsx":
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            for top, row in enumerate([*title, header, *rows]):
                for left, cell in enumerate(row):
                    parts = (cell[0], cell[1], cell[2:]) if cell.startswith("<r>") else (cell,)
                    (sheet.write_rich_string if len(parts) > 1 else sheet.write_string)(top, left, *parts)
    elif path.suffix == ".parquet":
        pd.DataFrame(records).to_parquet(path)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
    elif path.suffix == ".json":
        pd.DataFrame(records).to_json(path, orient=rng.choice(["records", "split", "columns", "index"]))
    else:
        separator = "\t" if path.suffix in (".tsv", ".txt") else rng.choice(",,;|")
        text = delimited([*title, header, *rows], delimiter=separator, lineterminator=rng.choice(["\r\n", "\n"]))
        content = text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp932"]))
        path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)


def read_output(path):
    if path.suffix == ".xlsx":
        return pd.read_excel(path, header=None, dtype=str, na_filter=False, engine="calamine").values.tolist()
    if path.suffix in (".csv", ".tsv"):
        return rows_of(path, delimiter="," if path.suffix == ".csv" else "\t")
    if path.suffix == ".parquet":
        records = pd.read_parquet(path).to_dict("records")
    else:
        text = path.read_text("utf-8")
        records = json.loads(text) if path.suffix == ".json" else list(map(json.loads, text.splitlines()))
    return [list(records[0]), *(list(record.values()) for record in records)]


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "tsv", "txt", "xlsx", "json", "jsonl", "parquet"])
def test_rows_come_back_whole(router, tmp_path, suffix):
    refused = 0
    for seed in range(60):
        rng = random.Random(f"{suffix} {seed}")
        count, texts = rng.choice([1, 2, 5, 12, 40]), rng.choice([ENGLISH, JAPANESE])
        columns = {
            rng.choice(["text", "本文", "お客様の声"]): [
                f"{rng.choice(texts)[0]}{rng.choice(CELLS)}" for _ in range(count)
            ],
            "id": [f"{row:05}" for row in range(count)],
            **{f"extra {i}": rng.choices(CELLS, k=count) for i in range(rng.randrange(4))},
        }
        header = rng.sample(list(columns), len(columns))
        rows = [[columns[name][row] for name in header] for row in range(count)]
        source = tmp_path / f"in.{suffix}"
        output = tmp_path / f"out.{rng.choice(['csv', 'tsv', 'xlsx', 'json', 'jsonl', 'parquet'])}"
        write_input(source, rng.choice(TITLES), header, rows, rng)
        try:
            predict_file(router, source, output)
        except TextClfError as error:
            assert "--" in str(error), seed  # noqa: PT017 - either outcome is allowed
            refused += 1
        else:
            found = [row[: len(header)] for row in read_output(output)]
            if source.suffix == output.suffix == ".xlsx":  # which keeps its title
                found = found[found.index(header) :]
            assert found == [header, *rows], seed
    assert refused <= 6


@pytest.fixture
def formatted(tmp_path):
    book = openpyxl.Workbook()
    sheet, day = book.active, datetime.datetime(2025, 3, 1)
    cells = {
        "id": (1001, "General"),
        "code": (42, "00000"),
        "zip": (600001, "000\\-0000"),
        "day": (day, 'yyyy"年"m"月"d"日"'),
        "midnight": (day, "yyyy/m/d h:mm"),
        "time": (datetime.time(9, 30), "h:mm"),
        "spent": (datetime.timedelta(hours=26, minutes=30), "[h]:mm"),
        "share": (0.15, "0%"),
        "amount": (-500, '"¥"#,##0'),
        "barcode": (4901234567894001, "General"),
        "lookup": ("#N/A", "General"),
        "text": ("荷物が届きません", "General"),
    }
    sheet.append(list(cells))
    for column, (value, number_format) in enumerate(cells.values(), 1):
        sheet.cell(2, column, value).number_format = number_format
    book.save(tmp_path / "in.xlsx")
    return tmp_path / "in.xlsx"


def test_a_workbooks_cells_as_text(router, formatted, tmp_path):
    shown = "1001|00042|060-0001|2025-03-01|2025-03-01 00:00:00|09:30:00|26:30:00|0.15|-500|4901234567894001|#N/A"
    predict_file(router, formatted, tmp_path / "out.csv")
    assert rows_of(tmp_path / "out.csv")[1][:11] == shown.split("|")
    predict_file(router, formatted, tmp_path / "out.jsonl")
    line = (tmp_path / "out.jsonl").read_text("utf-8")
    assert line.startswith('{"id": 1001, "code": "00042", "zip": "060-0001", "day": "2025-03-01", "midnight": "2025-')
    assert '"amount": -500, "barcode": 4901234567894001,' in line


def test_a_workbooks_cells_keep_their_formats(router, formatted, tmp_path):
    predict_file(router, formatted, tmp_path / "out.xlsx")
    before, after = (
        [(cell.value, cell.number_format) for cell in openpyxl.load_workbook(path).active[2][:12]]
        for path in (formatted, tmp_path / "out.xlsx")
    )
    assert after == before


def test_merged_cells_side_notes_and_bare_formulas(router, tmp_path, notes):
    rows = [(row, 100, JAPANESE[row % 6][0]) for row in range(700)]
    book = openpyxl.load_workbook(workbook(tmp_path / "in.xlsx", data=[("id", "amount", "本文"), *rows]))
    book["data"].merge_cells("B2:B4")
    book["data"]["E602"], book["data"]["B9"] = "call back", "=A9*2"
    book.save(tmp_path / "in.xlsx")
    predict_file(router, tmp_path / "in.xlsx", tmp_path / "out.csv")
    header, *found = rows_of(tmp_path / "out.csv")
    assert header[:4] == ["id", "amount", "本文", "column 5"]
    assert [row[1] for row in found[:4]] == ["100", "", "", "100"]
    assert [(number, row[3]) for number, row in enumerate(found, 2) if row[3]] == [(602, "call back")]
    assert "no saved value, and read as blank: B9" in notes.text


def test_json_holds_no_nan_and_a_named_index_is_kept(router, tmp_path):
    written(tmp_path, '{"text": "解約したい", "x": NaN, "y": [Infinity]}\n', "in.jsonl")
    predict_file(router, tmp_path / "in.jsonl", tmp_path / "out.jsonl")
    assert '"x": null, "y": [null]' in (tmp_path / "out.jsonl").read_text("utf-8")
    predict_file(router, pd.DataFrame({"ticket": ["T-1"], "text": ["解約"]}).set_index("ticket"), tmp_path / "out.csv")
    assert rows_of(tmp_path / "out.csv")[1][:2] == ["T-1", "解約"]


def test_limits_are_met_at_once(router, tmp_path):
    book = openpyxl.load_workbook(workbook(tmp_path / "in.xlsx", data=[("text",), ("解約したい",)]))
    book["data"]["Z1048576"] = "oops"
    book.save(tmp_path / "in.xlsx")
    with pytest.raises(TextClfError, match="Z1048576"):
        predict_file(router, tmp_path / "in.xlsx", tmp_path / "out.csv")
    with zipfile.ZipFile(tmp_path / "in.ods", "w") as archive:
        archive.writestr("content.xml", '<row table:number-rows-repeated="1048570"/><cell office:value-type="string"/>')
    with pytest.raises(TextClfError, match="stray cell below 1,048,570"):
        predict_file(router, tmp_path / "in.ods", tmp_path / "out.csv")
    wide = written(tmp_path, json.dumps({"text": "解約", **{f"c{i}": i for i in range(16_383)}}), "wide.jsonl")
    with pytest.raises(TextClfError, match="16,384 columns"):
        predict_file(router, wide, tmp_path / "out.xlsx")
    sparse = written(tmp_path, json.dumps([{"text": "解約", f"c{i}": i} for i in range(5000)]), "sparse.json")
    with pytest.raises(TextClfError, match="5,001 different keys"):
        predict_file(router, sparse, tmp_path / "out.csv")
    keyed = written(tmp_path, json.dumps({f"t{i}": {"text": "解約", "n": i} for i in range(30_000)}), "keyed.json")
    assert predict_file(router, keyed, tmp_path / "out.csv") == 30_000
    assert rows_of(tmp_path / "out.csv")[-1][:3] == ["t29999", "解約", "29999"]
