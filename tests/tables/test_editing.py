"""A workbook comes back whole."""

import io
import re
import zipfile

import openpyxl
import pytest
import xlsxwriter
from PIL import Image
from support import sample

from hf_textclf import TextClfError, fill, predict_file
from hf_textclf.spec.read_options import ReadOptions
from hf_textclf.tables.sources import open_table
from hf_textclf.tables.workbook_editing import Edits, edit_workbook

SHEET = "問い合わせ's"
MACROS = b"\xd0\xcf\x11\xe0 stands for a VBA project"


def workbook(path, as_table=False):
    """Rows 4 to 43. Every other one has a label."""
    rows = sample("ja").sample(40, random_state=0)
    with xlsxwriter.Workbook(path) as book:
        sheet, other = book.add_worksheet(SHEET), book.add_worksheet("マスタ")
        sheet.merge_range("A1:D1", "四月の問い合わせ", book.add_format({"bold": True}))
        sheet.write_row("A3", header := ["金額", "税込", "本文", "分類"])
        yen, boxed = book.add_format({"num_format": "#,##0円"}), book.add_format({"border": 1, "italic": True})
        for number, (text, label) in enumerate(rows.values, 4):
            sheet.write(f"A{number}", 100 * number, yen)
            sheet.write_formula(f"B{number}", f"=A{number}*2", None, 200 * number)
            sheet.write(f"C{number}", text)
            sheet.write(f"D{number}", label * (number % 2), boxed)
        sheet.write_formula("D42", '=IF(A42>0,"","")', boxed, "")
        if as_table:
            sheet.add_table("A3:D43", {"columns": [{"header": name} for name in header]})
        else:
            sheet.autofilter("A3:D43")
            sheet.filter_column("A", "x > 0")
        other.write_column("A1", sorted(set(rows.label)))
        sheet.set_column("C:C", 60)
        sheet.freeze_panes(3, 0)
        sheet.data_validation("D4:D43", {"validate": "list", "source": "=マスタ!$A$1:$A$6"})
        sheet.conditional_format("A4:A43", {"type": "data_bar", "data_bar_2010": True})
        sheet.write_comment("C4", "要確認")
        chart = book.add_chart({"type": "line"})
        chart.add_series({"values": [SHEET, 3, 0, 42, 0]})
        sheet.insert_chart("M3", chart)
        Image.new("RGB", (4, 4), "red").save(picture := io.BytesIO(), "png")
        sheet.insert_image("M20", "logo.png", {"image_data": picture})
        sheet.insert_textbox("M25", "メモ書き")
        if path.suffix == ".xlsm":
            book.add_vba_project(io.BytesIO(MACROS), True)
    return path


def parts(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture(scope="module", params=[fill, predict_file], ids=["fill", "predict"])
def edited(request, router, tmp_path_factory):
    source = workbook(tmp_path_factory.mktemp("book") / "in.xlsm")
    output = source.with_stem("out")
    fill(source, output, model=router) if request.param is fill else predict_file(router, source, output)
    return source, output


KEPT = {
    "other sheets": lambda book: [cell.value for cell in book["マスタ"]["A"]],
    "titles": lambda book: (book[SHEET]["A1"].value, book[SHEET]["A1"].font.b, str(book[SHEET].merged_cells)),
    "number formats": lambda book: [(cell.value, cell.number_format) for cell in book[SHEET]["A"]],
    "the label cells' look": lambda book: [(cell.font.i, cell.border.left.style) for cell in book[SHEET]["D"][3:]],
    "widths": lambda book: book[SHEET].column_dimensions["C"].width,
    "frozen panes": lambda book: book[SHEET].freeze_panes,
    "filters": lambda book: book[SHEET].auto_filter.filterColumn[0].customFilters.customFilter[0].val,
    "drop-downs": lambda book: [
        (str(rule.sqref), rule.formula1) for rule in book[SHEET].data_validations.dataValidation
    ],
    "conditional formats": lambda book: [
        (str(found.sqref), found.rules[0].type) for found in book[SHEET].conditional_formatting
    ],
    "comments": lambda book: book[SHEET]["C4"].comment.text,
    "formulas": lambda book: [cell.value for cell in (*book[SHEET]["B"], book[SHEET]["D42"])],
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("what", KEPT)
def test_it_keeps(edited, what):
    before, after = (KEPT[what](openpyxl.load_workbook(path)) for path in edited)
    assert before
    assert after == before


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_it_keeps_cached_values(edited):
    assert [cell.value for cell in openpyxl.load_workbook(edited[1], data_only=True)[SHEET]["B"][3:]] == list(
        range(800, 8800, 200)
    )


@pytest.mark.parametrize("part", ["charts/chart1.xml", "media/image1.png", "drawings/drawing1.xml", "vbaProject.bin"])
def test_it_keeps_charts_images_text_boxes_and_macros(edited, part):
    before, after = map(parts, edited)
    assert after[f"xl/{part}"] == before[f"xl/{part}"]
    assert b"<drawing " in after["xl/worksheets/sheet1.xml"]
    assert b"macroEnabled" in after["[Content_Types].xml"]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("as_table", [False, True])
def test_the_added_columns_sort_with_the_rest(router, tmp_path, as_table):
    fill(workbook(tmp_path / "in.xlsx", as_table), tmp_path / "out.xlsx", model=router)
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx")[SHEET]
    if as_table:
        [table] = sheet.tables.values()
        assert (table.ref, table.autoFilter.ref) == ("A3:J43", "A3:J43")
        assert table.column_names == [cell.value for cell in sheet[3]]
    else:
        assert sheet.auto_filter.ref == "A3:J43"
        assert re.search(rb"_FilterDatabase.*\$A\$3:\$J\$43", parts(tmp_path / "out.xlsx")["xl/workbook.xml"])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_confirmed_guess_loses_its_tint(router, tmp_path):
    fill(workbook(tmp_path / "in.xlsx"), tmp_path / "first.xlsx", model=router)
    book = openpyxl.load_workbook(tmp_path / "first.xlsx")
    book[SHEET]["I4"] = "x"
    book.save(tmp_path / "checked.xlsx")
    fill(tmp_path / "checked.xlsx", tmp_path / "second.xlsx", model=router)
    sheet = openpyxl.load_workbook(tmp_path / "second.xlsx")[SHEET]
    assert [sheet[cell].fill.fill_type for cell in ("D4", "D5", "D6")] == [None, None, "solid"]


REWRITINGS = {
    "as it is": lambda xml: xml,
    "with a prefix": lambda xml: re.sub(rb"<(/?)(?=\w+[ />])", rb"<\1x:", xml).replace(b"xmlns=", b"xmlns:x="),
    "without references": lambda xml: re.sub(rb' r="[A-Z]*\d+"', b"", xml),
    "with Excel's extension": lambda xml: xml.replace(b"<row ", b'<row x14ac:dyDescent="0.25" ').replace(
        b" xmlns=", b' xmlns:x14ac="http://schemas.microsoft.com/office/spreadsheetml/2009/9/ac" xmlns='
    ),
}


@pytest.mark.parametrize("form", REWRITINGS)
def test_cells_are_written_into_any_writers_xml(tmp_path, form):
    book, values = openpyxl.Workbook(), ["=1+1", " a<&>\n_x0041_\x07\r ", 7, 0.25, True, None]
    for row in [["text", "label"], *([f"This is the text {index}.", "old"] for index in range(7))]:
        book.active.append(row)
    book.active["B8"] = "=A1"
    book.active.column_dimensions["C"].number_format = "0.0"
    book.save(tmp_path / "plain.xlsx")
    with zipfile.ZipFile(tmp_path / "in.xlsx", "w") as target:
        for name, content in parts(tmp_path / "plain.xlsx").items():
            target.writestr(name, REWRITINGS[form](content) if name.endswith("sheet1.xml") else content)
    edits = Edits(["new"], {1: dict(enumerate([*values, "lost"], 2)), 2: {3: 1, 12: "beyond"}}, {1: {2: True}})
    edit_workbook(open_table(tmp_path / "in.xlsx", ReadOptions()), edits, tmp_path / "out.xlsx")
    found = [cells for _, cells in open_table(tmp_path / "out.xlsx", ReadOptions()).rows]
    assert [cells[1] for cells in found[:6]] == [*values[:5], ""]
    assert [found[6][0], found[7][2]] == ["This is the text 6.", "beyond"]
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert (sheet["B2"].data_type, sheet["B2"].fill.fill_type, sheet["B8"].value) == ("s", "solid", "=A1")
    assert (sheet["C1"].value, sheet["C3"].number_format) == ("new", "0.0")
    assert openpyxl.load_workbook(tmp_path / "out.xlsx", read_only=True).active.max_row >= 8


def test_a_sheet_of_the_users_is_never_replaced_by_the_summary(router, tmp_path):
    book = openpyxl.Workbook()
    for row in (["text", "label"], ["解約したいです"], ["請求書が届きません"]):
        book.active.append(row)
    book.create_sheet("Label summary")["A1"] = "mine"
    book.save(tmp_path / "in.xlsx")
    with pytest.raises(TextClfError, match="Rename that sheet"):
        fill(tmp_path / "in.xlsx", tmp_path / "out.xlsx", model=router)
    assert not (tmp_path / "out.xlsx").exists()


def test_what_would_be_lost_is_named(router, tmp_path, notes):
    fill(workbook(tmp_path / "in.xlsm"), tmp_path / "out.xlsx", model=router)
    assert re.search(r"without .*macros\. End --output with \.xlsm", notes.text)
    assert "xl/vbaProject.bin" not in parts(tmp_path / "out.xlsx")
