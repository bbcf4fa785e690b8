"""`serve`, from the install that docs/predicting.md gives for serving without torch."""

import http.client
import json
import signal
import socket
import subprocess
import sys
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pandas as pd
import pytest
from support import ROOT, SAMPLES, python, sample

REQUIREMENTS = ROOT / "requirements-serving.txt"
SECRET = "山田太郎"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serving")
    python("-m", "uv", "venv", "--python", sys.executable, folder)
    for what in (["-r", REQUIREMENTS], ["--no-deps", ROOT]):
        python("-m", "uv", "pip", "install", "--python", folder / "bin" / "python", *what)
    assert not list(folder.glob("lib/*/site-packages/torch"))
    return folder / "bin" / "hf-textclf"


@contextmanager
def serving(command, model):
    with subprocess.Popen([command, "serve", model.folder, "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
        try:
            address = server.stderr.readline().split()[2]
            assert address.startswith("http://127.0.0.1:")
            yield server, int(address.rpartition(":")[2])
        finally:
            server.kill()


@pytest.fixture(scope="module")
def port(installed, router):
    with serving(installed, router) as (_, port):
        yield port


def ask(port, body=None, path="/predict", **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        body = json.dumps(body).encode() if isinstance(body, dict | list) else body
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        return response.status, json.loads(response.read())


def test_the_requirements_are_the_projects_own():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert set(REQUIREMENTS.read_text().splitlines()[1:]) < set(declared)


def test_that_install_labels_files(installed, router, tmp_path):
    sample("ja")[:9].to_excel(tmp_path / "in.xlsx", index=False)
    for source, output in ((tmp_path / "in.xlsx", "out.xlsx"), (SAMPLES / "support_ja.csv", "out.parquet")):
        subprocess.run(
            [installed, "predict", router.folder, "--input", source, "--output", tmp_path / output], check=True
        )
    assert pd.read_parquet(tmp_path / "out.parquet").predicted_label.tolist() == router.predict(sample("ja").text)


def test_it_answers_in_the_pipelines_shape(port, router):
    texts = [*sample("ja").text, "", "\ud83d"]
    assert ask(port, path="/health") == (200, {"status": "ok", "labels": router.labels})
    assert ask(port, {"inputs": texts}) == (200, router(texts))
    assert ask(port, {"inputs": []}) == (200, [])
    assert ask(port, {"inputs": texts[0], "parameters": {"top_k": None}})[1] == router(texts[0], top_k=None)
    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(lambda text: ask(port, {"inputs": text})[1][0], texts)) == router(texts)


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 400, "not JSON"),
        ('{"inputs": "解約"}'.encode("cp932"), 400, "UTF-8"),
        (b"[" * 100_000, 400, "not JSON"),
        (["a"], 422, "inputs"),
        ({"text": "a"}, 422, "inputs"),
        ({"inputs": ["a", None]}, 422, "Input 2"),
        ({"inputs": "a", "top_k": 2}, 422, "parameters"),
        ({"inputs": "a", "parameters": {"top_k": "2"}}, 422, "top_k"),
        ({"inputs": "a", "parameters": {"truncation": True}}, 422, "top_k"),
        ({"inputs": "a" * 1_000_001}, 413, "1,000,000"),
        ({"inputs": [""] * 100_001}, 413, "100,000 texts"),
        (None, 405, "Method"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_is_told_why(port, body, status, cause):
    found, answer = ask(port, body)
    assert (found, cause in answer["error"]) == (status, True)


def test_a_large_request_is_refused_unread_or_as_it_arrives(port):
    assert ask(port, b"", **{"Content-Length": "20000001"})[0] == 413
    assert ask(port, iter([b" " * 1_000_000] * 21))[0] == 413


def test_a_taken_port_is_named(port, router, command):
    code, _, said = command("serve", router.folder, "--port", port)
    assert (code, f"port {port}" in said) == (2, True)


def test_sigterm_finishes_what_is_in_flight_and_no_text_is_logged(installed, router):
    body = json.dumps({"inputs": f"解約したいです {SECRET}"}).encode()
    with serving(installed, router) as (server, port), closing(http.client.HTTPConnection("127.0.0.1", port)) as slow:
        slow.request("POST", "/predict", body[:9], {"Content-Length": len(body)})
        assert ask(port, SECRET.encode(), "/predict?text=secret")[0] == 400
        server.send_signal(signal.SIGTERM)
        while True:  # until it has stopped listening
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)):
                    break
            time.sleep(0.05)
        slow.send(body[9:])
        assert json.loads(slow.getresponse().read())[0]["label"] == "解約"
        assert (server.stderr.read(), server.wait(30)) == ("", 0)
