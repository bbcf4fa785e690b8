"""Writing small tables, and reading them as training would."""

import csv
import io

import openpyxl

from hf_textclf.spec.read_options import ReadOptions
from hf_textclf.tables.examples import load_examples

ENGLISH = [
    ("My parcel has not arrived yet.", "shipping"),
    ("I was charged twice this month.", "billing"),
    ("Where is the order I placed on Monday?", "shipping"),
    ("Please send the invoice again.", "billing"),
    ("The courier left the box in the rain.", "shipping"),
    ("Why has my monthly fee gone up?", "billing"),
]
JAPANESE = [
    ("注文した荷物がまだ届きません。", "配送"),
    ("今月は二重に請求されています。", "請求"),
    ("配達の日を変更したいです。", "配送"),
    ("請求書をもう一度送ってください。", "請求"),
    ("箱がつぶれて届きました。", "配送"),
    ("料金が上がったのはなぜですか。", "請求"),
]


def read(source, **options):
    examples = load_examples(source, ReadOptions(**options))
    labels = map(examples.labels.describe, examples.targets)
    return list(zip(examples.texts(), labels, strict=True))


def delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def written(folder, content, name="data.csv", encoding="utf-8"):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content.encode(encoding))
    return folder / name


def workbook(path, hidden=(), **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def rows_of(path, **dialect):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, **dialect))
