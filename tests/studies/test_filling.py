"""`fill`, round after round, in each format and for each kind of label."""

import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from support import QUICK, QUICK_FLAGS, sample

from hf_textclf import TextClfError, evaluate, fill, train
from hf_textclf.studies.ranking import review_order

ADDED = ["check_order", "guess_score", "runner_up", "key_words", "guess_checked", "model_guess"]
READERS = {
    ".csv": lambda path: pd.read_csv(path, keep_default_na=False, dtype=str),
    ".xlsx": lambda path: pd.read_excel(path, keep_default_na=False, dtype=str),
    ".jsonl": lambda path: pd.read_json(path, lines=True),
    ".parquet": pd.read_parquet,
}


def read(path):
    return READERS[path.suffix](path)


@pytest.fixture(scope="module")
def truth():
    return sample("ja").sample(frac=1, random_state=0).reset_index(drop=True)


@pytest.fixture(scope="module")
def first_round(truth, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fill")
    truth.assign(label=truth.label.where(truth.index < 240)).to_excel(folder / "in.xlsx", index=False)
    before = (folder / "in.xlsx").read_bytes()
    counts = fill(folder / "in.xlsx", folder / "out.xlsx", output_dir=folder / "model", sheet="Sheet1", **QUICK)
    assert (folder / "in.xlsx").read_bytes() == before
    return folder, counts


def test_blanks_are_filled_tinted_explained_and_ranked(first_round, truth):
    folder, counts = first_round
    rows, book = read(folder / "out.xlsx"), openpyxl.load_workbook(folder / "out.xlsx")
    guessed = rows[240:][rows.label[240:] != ""]
    assert list(rows) == ["text", "label", *ADDED]
    assert rows.label[:240].equals(truth.label[:240])
    assert (counts["labelled"], counts["guessed"]) == (240, len(guessed))
    assert len(guessed) > 115
    assert np.mean(guessed.label == truth.label[guessed.index]) > 0.55
    assert (guessed.model_guess == guessed.label).all()
    assert (guessed.runner_up != guessed.label).all()
    assert all(word in row.text for row in guessed.itertuples() for word in row.key_words.split(" / "))
    ranked = rows[rows.check_order != ""].astype({"check_order": int}).sort_values("check_order")
    assert ranked.check_order.tolist() == list(range(1, 121 + counts["disputed"]))
    scores = ranked[ranked.model_guess != ""].guess_score.astype(float)
    assert scores[:20].mean() < scores[-20:].mean() - 0.2
    assert [row - 2 for row in range(2, 362) if book.active.cell(row, 2).fill.fill_type] == guessed.index.tolist()
    summary = " ".join(str(cell.value) for row in book["Label summary"] for cell in row)
    assert all(
        words in summary for words in ("Expect", "90% right", "95% right", "confused with", "twice as many", "請求")
    )


def test_an_untouched_output_teaches_nothing_and_gains_nothing(first_round, tmp_path):
    folder, counts = first_round
    assert fill(folder / "out.xlsx", tmp_path / "again.xlsx", language="ja", **QUICK) == counts
    assert read(tmp_path / "again.xlsx").equals(read(folder / "out.xlsx"))
    assert openpyxl.load_workbook(tmp_path / "again.xlsx").sheetnames == ["Sheet1", "分類のまとめ"]


@pytest.mark.parametrize("suffix", [".xlsx", ".csv"])
def test_only_corrected_and_confirmed_guesses_become_labels(first_round, tmp_path, suffix):
    folder, _ = first_round
    rows = read(folder / "out.xlsx")
    corrected, confirmed, cleared = rows.index[rows.model_guess != ""][:15].to_numpy().reshape(3, 5)
    rows.loc[corrected, "label"] = rows.runner_up[corrected]
    rows.loc[confirmed, "guess_checked"] = "○"
    rows.loc[cleared, ["label", "guess_checked"]] = "", "x"
    rows = rows.sort_values("key_words")
    (rows.to_excel if suffix == ".xlsx" else rows.to_csv)(edited := tmp_path / f"edited{suffix}", index=False)
    assert train(edited, tmp_path / "model", **QUICK).report["rows"] == 250
    assert evaluate(folder / "model", edited)["rows"] == 10
    second = tmp_path / f"second{suffix}"
    assert fill(edited, second, model=folder / "model")["labelled"] == 250
    after = read(second).set_axis(rows.index)
    assert list(after) == list(rows)
    assert after.label[[*corrected, *confirmed]].equals(rows.label[[*corrected, *confirmed]])
    assert set(after.model_guess[[*corrected, *confirmed]]) == set(after.guess_checked[cleared]) == {""}
    assert (after.model_guess[cleared] == after.label[cleared]).all()


def test_a_wrong_label_is_disputed_and_kept(router, truth, tmp_path):
    rows = truth[:20].copy()
    rows.loc[0, ["text", "label"]] = "パスワードを忘れてログインできません", "配送"
    rows.loc[10:, "label"] = ""
    fill(rows, tmp_path / "out.csv", model=router)
    first = read(tmp_path / "out.csv").iloc[0]
    assert (first.label, first.runner_up, first.check_order, first.model_guess) == ("配送", "アカウント", "5", "")


def test_doubtful_and_illegible_rows_stay_blank(router, tmp_path):
    rows = pd.DataFrame(
        {"text": ["パスワードを忘れてログインできません", "今日の件です", "택배가 안 왔어요", ""], "label": ""}
    )
    assert fill(rows, tmp_path / "out.csv", model=router, min_score=0.7)["left_blank"] == 2
    found = read(tmp_path / "out.csv")
    assert found.label.tolist() == found.model_guess.tolist() == ["アカウント", "", "", ""]
    assert (found.runner_up != "").tolist() == [True, True, False, False]


@pytest.mark.parametrize(
    ("encoding", "separator", "end"), [("cp932", ";", "\r\n"), ("utf-8-sig", ",", "\n"), ("utf-16", "\t", "\r\n")]
)
def test_a_csv_keeps_its_encoding_separator_and_title(router, tmp_path, encoding, separator, end):
    lines = [
        "問い合わせ一覧",
        "",
        "番号|本文|分類",
        "007|解約したいです|解約",
        "008|請求書が届きません|",
        "009|=HYPERLINK(請求書が届きません)|",
    ]
    (tmp_path / "in.csv").write_bytes("".join(line.replace("|", separator) + end for line in lines).encode(encoding))
    fill(tmp_path / "in.csv", tmp_path / "out.csv", model=router, language="ja")
    content = (tmp_path / "out.csv").read_bytes()
    title, blank, header, given, guessed, formula, _ = (
        line.split(separator) for line in content.decode(encoding).split(end)
    )
    assert content[:4] == (tmp_path / "in.csv").read_bytes()[:4]
    assert (title, blank, header[2:4]) == ([lines[0]], [""], ["分類", "確認順"])
    assert given == [*lines[3].split("|"), *[""] * 6]
    assert guessed[:3] == ["008", "請求書が届きません", *router.predict("請求書が届きません")]
    assert formula[1].startswith("'=")


def test_a_label_that_looks_like_a_formula_stays_text(truth, tmp_path):
    rows = truth[:120].assign(label=("=A1+" + truth.label).where(truth.index < 100, ""))
    fill(rows, tmp_path / "out.xlsx", output_dir=tmp_path / "model", **QUICK)
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert {
        sheet.cell(row, column).data_type
        for row in range(102, 122)
        for column in (2, 5, 8)
        if sheet.cell(row, column).value
    } == {"s"}
    fill(rows, tmp_path / "out.csv", model=tmp_path / "model")
    assert set(read(tmp_path / "out.csv").label.str[:2]) - {""} == {"'="}
    assert fill(tmp_path / "out.csv", tmp_path / "again.csv", model=tmp_path / "model")["labelled"] == 100


def test_numbers_stay_numbers(truth, tmp_path):
    rows = truth[:120].assign(label=pd.array([*pd.factorize(truth.label)[0][:100], *[None] * 20], dtype="Int64"))
    rows.to_parquet(tmp_path / "in.parquet")
    fill(tmp_path / "in.parquet", tmp_path / "out.parquet", **QUICK)
    found = read(tmp_path / "out.parquet")
    assert (found.label.dtype.kind, found.guess_score.dtype.kind) in {("i", "f"), ("f", "f")}
    assert found.label[100:].isin(range(6)).sum() > 17


@pytest.mark.parametrize("form", ["joined", "lists", "flags"])
def test_tags_are_written_as_the_sheet_writes_them(tagger, tmp_path, form):
    texts = ["Where is my parcel? And refund me", "The app crashes", "I forgot my password, cancel my subscription"]
    given, options = [["shipping", "returns"], ["bug"]], {}
    if form == "flags":
        rows = pd.DataFrame(
            {name: [*("yes" if name in tags else "no" for tags in given), None] for name in tagger.labels}
        )
        options = {"label_column": tagger.labels}
    else:
        rows = pd.DataFrame({"label": [*(tags if form == "lists" else "|".join(tags) for tags in given), None]})
    fill(rows.assign(text=texts), tmp_path / "out.jsonl", model=tagger, **options)
    last, [tags] = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[-1]), tagger.predict(texts[-1])
    assert len(tags) > 1
    expected = (
        {name: "yes" if name in tags else "no" for name in tagger.labels}
        if form == "flags"
        else {"label": tags if form == "lists" else "|".join(tags)}
    )
    assert expected.items() <= last.items()
    assert fill(tmp_path / "out.jsonl", tmp_path / "again.jsonl", model=tagger, **options)["labelled"] == 2


def test_guessed_tags_are_not_taken_for_rows_without_tags(tagger, tmp_path):
    rows = sample("en")[:60]
    fill(rows.assign(label=rows.label.where(rows.index < 40, "")), tmp_path / "out.csv", model=tagger)
    guesses = (read(tmp_path / "out.csv").model_guess != "").sum()
    assert guesses > 10
    assert train(tmp_path / "out.csv", tmp_path / "m", blank_means_no_tag=True, **QUICK).report["rows"] == 60 - guesses


def test_two_levels_get_only_pairs_that_exist_and_keep_a_given_level(truth, command, tmp_path):
    upper = truth.label.map(dict.fromkeys(["配送", "返品"], "物流") | dict.fromkeys(["請求", "解約"], "契約")).fillna(
        "技術"
    )
    rows = pd.DataFrame(
        {
            "本文": truth.text,
            "大分類": upper.where(truth.index < 240, ""),
            "中分類": truth.label.where(truth.index < 240, ""),
        }
    )
    rows.loc[340:, "大分類"] = "契約"
    rows.to_csv(tmp_path / "0.csv", index=False)
    columns = ["--label-column", "大分類", "--label-column", "中分類", "--json", *QUICK_FLAGS]
    for done in range(2):
        code, out, said = command("fill", tmp_path / f"{done}.csv", "--output", tmp_path / f"{done + 1}.csv", *columns)
        assert (code, json.loads(out or "{}").get("labelled")) == (0, 240), said
    found = read(tmp_path / "2.csv")
    assert found.equals(read(tmp_path / "1.csv"))
    assert (found.中分類 != "").sum() > 355
    assert {pair for pair in zip(found.大分類, found.中分類, strict=True) if pair[1]} == set(
        zip(upper, truth.label, strict=True)
    )
    assert set(found.大分類[340:]) == {"契約"}


def test_rows_alike_are_not_ranked_together(router):
    texts = ["請求書が届きません"] * 3 + ["解約したいです", "ログインできません"]
    assert review_order(router, texts, np.array([0.9, 0.89, 0.88, 0.5, 0.4])).tolist()[:3] == [0, 3, 4]


def test_a_row_that_stands_for_many_comes_before_an_oddity(router):
    texts = ["ログインできません", *(f"{month}月の請求書が届きません" for month in range(1, 6)), "読めない"]
    order = review_order(router, texts, np.array([0.9, 0.6, 0.6, 0.6, 0.6, 0.6, 0])).tolist()
    assert (order[0] in range(1, 6), order[1], order[-1]) == (True, 0, 6)


def test_mistakes_are_refused_before_any_work(first_round, router, tmp_path):
    data = first_round[0] / "in.xlsx"
    for output, options, reason in (
        (data, {}, "also the input"),
        (tmp_path / "out.pdf", {}, "Cannot tell the format"),
        (tmp_path / "out.xlsx", {"min_score": 90}, "0 to 1"),
        (tmp_path / "out.xlsx", {"model": router, "epochs": 3}, "--epochs is for training"),
    ):
        with pytest.raises(TextClfError, match=reason):
            fill(data, output, **options)
    assert not list(tmp_path.iterdir())
