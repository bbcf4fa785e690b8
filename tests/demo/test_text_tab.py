"""One text, in a real browser."""

import json
import shutil
import subprocess
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect
from support import MARKUP, sample
from websockets.sync.client import connect

BOX = "#text textarea"
FIREFOX = shutil.which("firefox") or shutil.which("firefox-esr")
DOUBTS = {
    "택배가 아직 안 왔어요": "The model cannot read this: it finds no words that it knows.",
    "?!?!": "The model cannot read this: it finds no words that it knows.",
    "My parcel has not come": "This is not in a language that the model was trained on.",
    "富士山頂は雪景色、紅葉も見頃": "The model cannot read this: it finds no words that it knows.",
    "ねこがにわでひるねをして、とてもかわいい": "No label is likely enough.",
    "今日はいい天気ですね": "This is unlike the texts that the model learned from, so it may fit none of the labels.",
}


def test_a_first_visit(page, router):
    top, scores = page.locator("#top"), router.report["scores"]
    expect(top).to_contain_text(page.say("Sorts {} into these {} labels:").format(page.say("Japanese texts"), 6))
    for words in (*router.labels, MARKUP, f"{scores['accuracy']:.0%}", f"{scores['accuracy_interval'][0]:.0%}"):
        expect(top).to_contain_text(words)

    examples = page.locator("#examples button").all_inner_texts()
    assert len(set(router.predict(examples))) == len(examples) > 2
    assert not set(examples) & set(sample("ja").text)
    page.locator("#examples button").first.click()
    expect(page.locator(".verdict").first).to_have_text(router.predict(examples[0])[0])
    expect(page.locator("#answers .note")).to_contain_text("80%")

    page.fill(BOX, f"解約したいです。退会の手続きをお願いします。今月で解約します {MARKUP[:9]}")
    expect(page.locator(".verdict").first).to_have_text("解約")
    expect(page.locator(".reasons").first).to_contain_text(MARKUP[:9])
    expect(page.locator(".reasons mark").first).to_be_visible()
    assert "退会" not in page.evaluate("JSON.stringify(localStorage)")

    page.get_by_role("tab", name=page.say("Scores")).click()
    expect(page.locator("#scores")).to_contain_text(MARKUP)
    headings = set(page.locator("#scores th").all_inner_texts()) - {"", page.say("label"), page.say("rows")}
    assert len(headings) == 6
    assert headings < set(page.locator("#scores dt").all_inner_texts())


def test_strange_long_and_cleared_texts(page):
    for text, reason in DOUBTS.items():
        page.fill(BOX, text)
        expect(page.locator(".why").first).to_have_text(page.say(reason))
        expect(page.locator(".verdict").first).to_have_text(page.say("unsure"))
        page.fill(BOX, "")
        expect(page.locator(".verdict")).to_have_count(0)
    page.fill(BOX, "解約したいです。" * 50)
    expect(page.locator(".card .notice")).to_contain_text(
        [page.say("The model read only the first {} characters.")[:8]]
    )
    page.fill(BOX, "あ" * 20_001)
    expect(page.locator(".notice")).to_have_text(
        page.say("The limit here is {} characters. Shorten the text.").format("20,000")
    )
    expect(page.locator(".verdict")).to_have_count(0)
    assert len(page.input_value(BOX)) == 20_001

    page.fill(BOX, "解約したいです")
    expect(page.locator(".verdict")).to_have_count(2)
    page.route("**/run/**", lambda route: route.fulfill(status=500, json={"error": "broken"}))
    page.fill(BOX, "返品したいです")
    expect(page.locator(".verdict")).to_have_count(0)


def test_an_input_methods_composition_is_not_disturbed(visit):
    page = visit("ja-JP")
    page.click(BOX)
    keyboard = page.context.new_cdp_session(page)
    for typed, converted in (("かいやく", "解約"), ("したいです", "したいです")):
        for text in (typed[:2], typed, converted):
            with page.expect_response("**/run/**"):  # an answer arrives in the middle of it
                keyboard.send("Input.imeSetComposition", {"text": text + " ", "selectionStart": 1, "selectionEnd": 1})
            keyboard.send("Input.imeSetComposition", {"text": text, "selectionStart": 1, "selectionEnd": 1})
        keyboard.send("Input.insertText", {"text": converted})
    expect(page.locator(".reasons").first).to_have_text("解約したいです")
    assert page.input_value(BOX) == "解約したいです"


@pytest.mark.skipif(not FIREFOX, reason="needs firefox on PATH")
def test_firefox(served, tmp_path):
    """Over WebDriver BiDi, because Playwright drives only a Firefox of its own making."""
    until = "new Promise(done => setInterval(() => {{ const found = {}; if (found) done(found) }}, 50))".format
    arguments = [FIREFOX, "--headless", "--profile", tmp_path, "--remote-debugging-port", "0"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as firefox, ExitStack() as stack:
        stack.callback(firefox.terminate)
        address = next(line.split()[-1] for line in firefox.stderr if "BiDi listening" in line)
        socket = stack.enter_context(connect(f"{address}/session", proxy=None))

        def call(method, **params):
            socket.send(json.dumps({"id": 1, "method": method, "params": params}))
            return json.loads(socket.recv(60))["result"]

        def wait_for(script):
            found = call("script.evaluate", expression=until(script), target={"context": tab}, awaitPromise=True)
            return found["result"]["value"]

        call("session.new", capabilities={})
        tab = call("browsingContext.getTree")["contexts"][0]["context"]
        call("browsingContext.navigate", context=tab, url=served.local_url, wait="complete")
        wait_for(f"(document.querySelector('{BOX}')?.focus(), document.activeElement.matches('{BOX}'))")
        keys = [{"type": move, "value": key} for key in "解約したいです" for move in ("keyDown", "keyUp")]
        call("input.performActions", context=tab, actions=[{"type": "key", "id": "keys", "actions": keys}])
        wait_for("document.querySelector('.reasons')?.textContent == '解約したいです'")
        assert wait_for("document.querySelector('.verdict').textContent") == "解約"
