"""The page, in a real browser and through its API."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from playwright.sync_api import expect, sync_playwright
from support import QUICK, sample

from hf_textclf import launch_demo, train

MARKUP = "<img src=x onerror=window.hacked=1>"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@pytest.fixture(scope="module")
def served(router, tmp_path_factory):
    rows, folder = sample("ja").replace({"label": {"解約": MARKUP}}), tmp_path_factory.mktemp("demo") / "lstm"
    page = launch_demo(
        router, train(rows, folder, architecture="lstm", examples=["返品したいです"], **QUICK), block=False
    )
    yield page
    page.close()


@pytest.fixture
def visit(served):
    if not CHROMIUM:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        browser, elsewhere = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic"]), []

        def stay_local(route):
            if route.request.url.startswith(served.local_url):
                return route.continue_()
            elsewhere.append(route.request.url)
            return route.abort()

        def open_page(**context):
            page = browser.new_page(**context)
            page.set_default_timeout(60_000)
            page.route("**/*", stay_local)
            page.goto(served.local_url)
            return page

        expect.set_options(timeout=60_000)
        yield open_page
        browser.close()
    assert not elsewhere


def test_typing_shows_every_models_answer_and_markup_stays_text(visit):
    page = visit(locale="en-US")
    page.get_by_placeholder("Type or paste").fill(f"解約したいです。退会します {MARKUP}")
    page.click("#classify")
    expect(page.locator(".verdict")).to_have_text(["解約", MARKUP])
    expect(page.locator(".reasons").first).to_contain_text(MARKUP)
    expect(page.locator(".reasons mark").first).to_be_visible()
    page.fill("#text textarea", " ")
    page.click("#classify")
    expect(page.locator(".verdict")).to_have_text(["unsure"] * 2)
    page.get_by_role("tab", name="Scores").click()
    expect(page.locator("#scores")).to_contain_text(MARKUP)
    assert page.evaluate("window.hacked") is None
    assert "退会" not in page.evaluate("JSON.stringify(localStorage)")


def test_on_a_japanese_phone(visit, tmp_path):
    page = visit(locale="ja-JP", viewport={"width": 375, "height": 700})
    expect(page.locator("#classify")).to_have_text("分類する")
    page.get_by_text("返品したいです").click()
    expect(page.locator(".verdict").first).to_have_text("返品")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375

    pd.DataFrame({"id": [7, 8], "本文": ["解約したい", "返品したい"]}).to_excel(tmp_path / "月次.xlsx", index=False)
    page.get_by_role("tab", name="一括分類").click()
    page.set_input_files("#upload input[type=file]", tmp_path / "月次.xlsx")
    expect(page.locator("#upload a[download]")).to_be_visible()
    page.click("#label-sheet")
    with page.expect_download() as download:
        page.click("#download a[download]")
    labelled = pd.read_excel(download.value.path(), engine="openpyxl")
    assert labelled[["id", "label"]].values.tolist() == [
        [7, "解約"],
        [8, "返品"],
    ]


def test_twenty_clients_get_their_own_answers(served, router):
    texts = sample("ja").text[:20].tolist()
    with ThreadPoolExecutor(20) as pool:
        answers = list(
            pool.map(lambda text: Client(served.local_url, verbose=False).predict(text, api_name="/predict")[0], texts)
        )
    assert [{"label": answer["label"], "score": answer["score"]} for answer in answers] == router(texts)


def test_limits_hold_for_api_calls(served, tmp_path):
    assert served.local_url.startswith("http://127.0.0.1:")
    client = Client(served.local_url, verbose=False)
    with pytest.raises(AppError, match="20,000"):
        client.predict("あ" * 20_001, api_name="/predict")
    for content, message in (
        ("text\n" + "a\n" * 100_001, "100,000 rows"),
        ("<b>,<i>\n1,2\n3,4\n", "rows.csv has no text column.*&lt;b&gt;"),
    ):
        (tmp_path / "rows.csv").write_text(content)
        with pytest.raises(AppError, match=message):
            client.predict(handle_file(tmp_path / "rows.csv"), api_name="/label_sheet")
    (tmp_path / "rows.csv").write_text("text\n" + "a" * 21 * 2**20)
    with pytest.raises(ValueError, match="maximum file size"):
        client.predict(handle_file(tmp_path / "rows.csv"), api_name="/label_sheet")


def test_with_no_model_it_trains_the_sample_even_offline(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    page = launch_demo(block=False)
    try:
        answers = Client(page.local_url, verbose=False).predict(
            "パスワードを忘れてログインできません", api_name="/predict"
        )
    finally:
        page.close()
    assert [(answer["model"], answer["label"]) for answer in answers] == [("CNN", "アカウント"), ("LSTM", "アカウント")]
