"""A sheet, in a real browser."""

import threading
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from playwright.sync_api import expect
from support import MARKUP, QUICK, sample

from hf_textclf import launch_demo
from hf_textclf.demo import uploads

TEXTS = ["解約したいです", "返品したいです", "サイズが合わないので返品します"]
OVERFLOWING = """() => [...document.querySelectorAll('.gradio-container *')].filter(part => part.checkVisibility()
    && !part.closest('.scrolls .sheet, [aria-hidden=true]') && part.getBoundingClientRect().right > innerWidth + 1
).map(part => part.outerHTML.slice(0, 80))"""


def upload(page, path):
    page.get_by_role("tab", name=page.say("Label a sheet")).click()
    if (clear := page.locator("#upload .icon-button-wrapper button")).count():
        clear.last.click()
        expect(page.locator("#label-sheet")).to_be_hidden()
    page.set_input_files("#upload input[type=file]", path)
    expect(page.locator("#label-sheet")).to_be_visible()


def choose(page, chooser, option):
    page.click(f"#{chooser} input")
    page.get_by_role("option", name=option, exact=True).click()
    page.locator("#top h1").click()


def downloaded(page, folder):
    with page.expect_download() as download:
        page.click("#download a[download]")
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def csv(path, texts, **columns):
    pd.DataFrame({"text": texts, **columns}).to_csv(path, index=False)
    return path


def test_two_sheets_and_odd_columns_are_chosen_and_the_workbook_comes_back(page, tmp_path):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("五月")):
        for row in [[MARKUP, "甲", "乙"], *([i, f"{i} 番は要りません", text] for i, text in enumerate(TEXTS))]:
            sheet.append(row)
    sheet.column_dimensions["C"].width = 55
    book.save(tmp_path / "月次.xlsm")
    upload(page, tmp_path / "月次.xlsm")
    expect(page.locator("#preview .notice")).to_contain_text(page.say("Choose the sheet."))
    assert not any(word in page.inner_text("#preview") for word in ("--", "/"))
    choose(page, "sheet", "五月")
    expect(page.locator("#preview table")).to_contain_text(MARKUP)
    expect(page.locator("#preview .notice")).to_contain_text(page.say("Choose the column with the texts."))
    choose(page, "texts", "乙")
    page.click("#label-sheet")
    first_rows, counts = page.locator("#result table").first, page.locator("#result table").last
    expect(counts.locator("td")).to_have_text(["返品", "2", "解約", "1"])
    expect(first_rows.locator("tr").nth(1)).to_contain_text("解約したいです解約")
    path = downloaded(page, tmp_path)
    back = openpyxl.load_workbook(path)
    assert (path.suffix, back.sheetnames, back["五月"].column_dimensions["C"].width) == (".xlsm", book.sheetnames, 55)
    assert [cell.value for cell in back["五月"]["D"]] == ["label", "解約", "返品", "返品"]


def test_one_file_after_another(page, tmp_path):
    upload(page, Path(__file__).with_name("old_format.xls"))
    page.click("#label-sheet")
    assert pd.read_excel(downloaded(page, tmp_path), engine="openpyxl").label.tolist() == ["解約", "返品"]

    (tmp_path / "broken.xlsx").write_text("not a workbook")
    upload(page, tmp_path / "broken.xlsx")
    expect(page.locator("#download")).to_be_hidden()
    page.click("#label-sheet")
    expect(page.locator("#result .notice")).to_contain_text("broken.xlsx")
    expect(page.locator("#download")).to_be_hidden()

    upload(page, csv(tmp_path / "english.csv", sample("en").text[:9]))
    page.click("#label-sheet")
    warning = page.say(
        "{} of these texts are in a language that the model was not trained on. Their labels mean little."
    )
    expect(page.locator("#result .notice").first).to_have_text(warning.format("100%"))


@pytest.mark.parametrize(("locale", "width"), [("en-US", 360), ("ja-JP", 360), ("ja-JP", 1100)])
def test_blanks_are_filled_and_nothing_overflows(visit, tmp_path, locale, width):
    page = visit(locale, width)
    page.fill("#text textarea", "解約したいです。" + "x" * 90)
    expect(page.locator(".verdict")).to_have_count(2)
    assert page.evaluate(OVERFLOWING) == []
    upload(page, csv(tmp_path / f"{'long' * 20}.csv", TEXTS, label=["解約", "", ""], **{"note" * 20: "x" * 90}))
    page.click("#label-sheet")
    filled = pd.read_csv(downloaded(page, tmp_path))
    assert (filled.label.tolist(), page.say("check_order") in filled) == (["解約", "返品", "返品"], True)
    assert page.evaluate(OVERFLOWING) == []
    page.get_by_role("tab", name=page.say("Scores")).click()
    expect(page.locator("#scores table").first).to_be_visible()
    assert page.evaluate(OVERFLOWING) == []


def test_it_learns_from_a_visitors_labels_with_a_progress_bar(visit, tmp_path, monkeypatch):
    label, seen_bar = uploads.label, threading.Event()
    monkeypatch.setattr(uploads, "label", lambda *arguments: seen_bar.wait(30) and label(*arguments, **QUICK))
    rows, page = sample("en").sample(frac=1, random_state=0), visit("ja-JP", 360)
    upload(page, csv(tmp_path / "mine.csv", rows.text, label=[*rows.label[:300], *[""] * 60]))
    expect(page.get_by_label(page.say("Learn from my labels"))).to_be_checked()
    page.click("#label-sheet")
    expect(page.locator("#result .progress-bar-wrap")).to_be_visible()
    seen_bar.set()
    expect(page.locator("#result")).to_contain_text(page.say("How right the guesses are"))
    assert (pd.read_csv(downloaded(page, tmp_path)).label[300:] == rows.label[300:].to_numpy()).mean() > 0.5


@pytest.mark.parametrize("allow_training", [None, True])
def test_a_space_trains_only_if_its_owner_says_so(visit, router, tmp_path, monkeypatch, allow_training):
    monkeypatch.setattr("hf_textclf.demo.launching.os", type("Os", (), {"environ": {"SPACE_ID": "me/a"}}))
    demo = launch_demo(router, allow_training=allow_training, block=False)
    try:
        upload(page := visit(url=demo.local_url), csv(tmp_path / "mine.csv", TEXTS, label=["mine", "", ""]))
        assert page.get_by_label("Learn from my labels").count() == bool(allow_training)
    finally:
        demo.close()


def test_visitors_get_their_own_files_and_a_text_waits_for_none(visit, served, tmp_path, monkeypatch):
    label, started, finish = uploads.label, threading.Semaphore(0), threading.Event()
    monkeypatch.setattr(uploads, "label", lambda *given: started.release() or (finish.wait(60) and label(*given)))
    pages, reader = [visit(), visit()], visit()
    for page, text in zip(pages, TEXTS, strict=False):
        upload(page, csv(tmp_path / "same name.csv", [text] * 2))
        page.click("#label-sheet")
        expect(page.locator("#result .progress-bar-wrap")).to_be_visible()
        assert started.acquire(timeout=30)
    reader.fill("#text textarea", TEXTS[0])
    expect(reader.locator(".verdict").first).to_have_text("解約")
    finish.set()
    assert [pd.read_csv(downloaded(page, tmp_path)).text[0] for page in pages] == TEXTS[:2]
    reader.get_by_role("tab", name="Label a sheet").click()
    assert "same name" not in reader.content()
    folder = pages[0].get_attribute("#download a[download]", "href").rsplit("/", 1)[0]
    assert {reader.request.get(url).status for url in (folder, folder.rsplit("/", 1)[0])} == {403}
