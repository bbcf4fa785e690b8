import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support import MARKUP, QUICK, sample

from hf_textclf import launch_demo, train
from hf_textclf.spec.language import catalogue

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
DESKTOP, PHONE = 1100, 360


@pytest.fixture(scope="session")
def served(router, tmp_path_factory):
    """The router, beside an LSTM that reads only 30 tokens and has markup for a label."""
    rows, folder = sample("ja").replace({"label": {"解約": MARKUP}}), tmp_path_factory.mktemp("demo") / "lstm"
    page = launch_demo(router, train(rows, folder, architecture="lstm", max_length=30, **QUICK), block=False)
    yield page
    page.close()


@pytest.fixture(scope="module")
def playwright():
    expect.set_options(timeout=30_000)
    with sync_playwright() as driver:
        yield driver


@pytest.fixture(scope="module")
def chromium(playwright):
    if not CHROMIUM:
        pytest.skip("needs chromium on PATH")
    with playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic"]) as browser:
        yield browser


@pytest.fixture
def visit(chromium, served):
    """Opens the page as a new visitor. `page.say` gives an English phrase in their language."""
    pages, elsewhere = [], []

    def open_page(locale="en-US", width=DESKTOP, url=served.local_url):
        pages.append(page := chromium.new_page(locale=locale, viewport={"width": width, "height": 800}))
        page.set_default_timeout(30_000)
        page.route(lambda asked: not asked.startswith(url), lambda route: elsewhere.append(route.abort()))
        page.say = (lambda text: catalogue()[text]) if locale.startswith("ja") else str
        with page.expect_response("**/run/**"):
            page.goto(url)
        return page

    yield open_page
    for page in pages:
        assert page.evaluate("window.hacked") is None
        page.close()
    assert not elsewhere


@pytest.fixture(params=[("en-US", DESKTOP), ("ja-JP", PHONE)], ids=["english-desktop", "japanese-phone"])
def page(visit, request):
    return visit(*request.param)
