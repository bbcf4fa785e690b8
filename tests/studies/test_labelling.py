import datetime
import json
from functools import partial

import openpyxl
import pandas as pd
import pytest
from sheets import rows_of, written

from hf_textclf import TextClfError, predict_file


def test_rows_and_columns_come_back_in_order(router, tmp_path):
    (tmp_path / "in.csv").write_bytes('id,本文,label\n007,"解約\nしたい",x\n008,,y\n009,返品したい,\n'.encode("cp932"))
    assert predict_file(router, tmp_path / "in.csv", tmp_path / "out.csv", top_k=2) == 3
    header, *rows = rows_of(tmp_path / "out.csv")
    assert header == [
        "id",
        "本文",
        "label",
        "predicted_label",
        "predicted_score",
        "predicted_label_2",
        "predicted_score_2",
    ]
    assert [row[:4] for row in rows] == [
        ["007", "解約\nしたい", "x", "解約"],
        ["008", "", "y", "unsure"],
        ["009", "返品したい", "", "返品"],
    ]
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf")


@pytest.mark.parametrize(
    ("name", "content"), [("in.txt", "解約, です\n\n返品\n\n"), ("in.csv", "text\n解約, です\n\n返品\n")]
)
def test_a_blank_line_keeps_its_place(router, tmp_path, name, content):
    (tmp_path / name).write_text(content, "utf-8")
    predict_file(router, tmp_path / name, tmp_path / "out.jsonl")
    found = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text("utf-8").splitlines()]
    assert [(row["text"], row["label"]) for row in found] == [("解約, です", "解約"), ("", "unsure"), ("返品", "返品")]


def test_a_sheet_without_a_header_loses_no_row(router, tmp_path):
    (tmp_path / "in.csv").write_text("1,解約したいです\n2,返品したいです\n", "utf-8")
    assert predict_file(router, tmp_path / "in.csv", tmp_path / "out.csv") == 2


def test_no_cell_can_run_as_a_formula(router, tmp_path):
    cells = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", "\t=1", " =1", "＝1", "{=1}", "-5"]
    frame = pd.DataFrame({"text": cells, "=header": "a"})
    predict_file(router, frame, tmp_path / "out.csv")
    header, *rows = rows_of(tmp_path / "out.csv")
    assert [header[1]] + [row[0] for row in rows] == ["'=header", *("'" + cell for cell in cells[:7]), "{=1}", "-5"]
    predict_file(router, frame, tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [cell.value for cell in sheet["A"][1:]] == cells
    assert {cell.data_type for row in sheet for cell in row} == {"s", "n"}


@pytest.mark.parametrize(
    ("suffix", "write", "read"),
    [("xlsx", "to_excel", partial(pd.read_excel, engine="openpyxl")), ("parquet", "to_parquet", pd.read_parquet)],
)
def test_typed_files_keep_their_types(tagger, tmp_path, suffix, write, read):
    frame = pd.DataFrame(
        {"n": [1, 2], "when": [datetime.datetime(2024, 3, 1, 9, 30)] * 2, "text": ["cancel my plan", "refund"]}
    )
    getattr(frame, write)(tmp_path / f"in.{suffix}", index=False)
    predict_file(tagger, tmp_path / f"in.{suffix}", tmp_path / f"out.{suffix}")
    found = read(tmp_path / f"out.{suffix}")
    pd.testing.assert_frame_equal(found[frame.columns], frame)
    assert "cancellation" in found.label[0]


def test_only_what_could_run_is_guarded(router, tmp_path):
    harmless = [
        "-",
        "－",
        "-500円",
        "+81-90-1234-5678",
        "+81(0)3-1234",
        "@tanaka",
        "- 届きません(至急)",
        "-1,200",
        "- it's late!",
    ]
    runnable = [
        "+A1",
        "-$B$2",
        "+ SUM (A1)",
        "-1+HYPERLINK(1)",
        "＠ＳＵＭ（１）",
        "-Sheet2!A1",
        "+1*2",
        '-1&"a"',
        "-x\n+f(1)",
    ]
    predict_file(router, pd.DataFrame({"text": harmless + runnable}), tmp_path / "out.csv")
    assert [row[0] for row in rows_of(tmp_path / "out.csv")[1:]] == harmless + ["'" + cell for cell in runnable]


def test_no_file_of_the_input_or_the_model_is_replaced(router, tmp_path):
    for name in ("data/train.csv", "data/test.csv", "pair/features.csv", "pair/labels.csv"):
        written(tmp_path, "text\n解約\n", name)
    for data, output in (
        (tmp_path / "data", tmp_path / "data" / "train.csv"),
        (tmp_path / "pair" / "features.csv", tmp_path / "pair" / "labels.csv"),
        (tmp_path / "data", router.folder / "config.json"),
    ):
        with pytest.raises(TextClfError, match="would be replaced"):
            predict_file(router, data, output)
    for _ in range(2):
        assert predict_file(router, tmp_path / "data", tmp_path / "data" / ".." / "out.csv") == 1


def test_a_failure_leaves_the_old_output_and_nothing_else(router, tmp_path):
    (tmp_path / "in.csv").write_text("id,text\n" + "1,fine\n" * 9000 + "2,stray,comma\n")
    (tmp_path / "out.csv").write_text("precious")
    with pytest.raises(TextClfError, match="row 9002"):
        predict_file(router, tmp_path / "in.csv", tmp_path / "out.csv")
    with pytest.raises(TextClfError, match="also the input"):
        predict_file(router, tmp_path / "out.csv", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "precious"
    assert len(list(tmp_path.iterdir())) == 2
