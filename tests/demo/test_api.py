"""The page, through its API."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from support import sample

from hf_textclf import launch_demo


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
    buttons = [part.value for part in page.blocks.values() if getattr(part, "size", None) == "sm"]
    assert {text.isascii() for text in buttons} == {True, False}
    assert [(answer["model"], answer["label"]) for answer in answers] == [("CNN", "アカウント"), ("LSTM", "アカウント")]
