"""The examples of the README and the manual run."""

import re
import shlex
import shutil
from dataclasses import replace

import pytest
from support import ROOT, python, sample, without

import hf_textclf
from hf_textclf.cli.parser import parse
from hf_textclf.spec.options import TrainingOptions
from hf_textclf.vocabulary.vector_sources import load_vectors

PAGES = [*sorted(ROOT.glob("README*.md")), *sorted(ROOT.glob("docs/*.md"))]
# These need the Hub, a browser, a transformer or a public corpus. Other tests run them; here they are only parsed.
ELSEWHERE = re.compile(r"me/|hf-textclf (demo|serve)|--teacher|corpora/")


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def block_with(word):
    [code] = [code for _, code in blocks(ROOT / "docs" / "predicting.md") if f"import {word}" in code]
    return code


@pytest.fixture
def desk(router, tmp_path, monkeypatch):
    """The files that the examples speak of."""
    rows = sample("ja").rename(columns={"text": "本文", "label": "分類"}).assign(件名="")
    rows.to_excel(tmp_path / "tickets.xlsx", index=False)
    for name in ("april.csv", "test.csv", "new.csv"):
        rows.assign(本文=rows.本文 + name).to_csv(tmp_path / name, index=False)
    (tmp_path / "archive.txt").write_text("\n".join(rows.本文), "utf-8")
    shutil.copytree(router.folder, tmp_path / "router")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_examples_run(page, desk, command, monkeypatch):
    hf_textclf.train_vectors("archive.txt", "table.bin", size=16)
    table, for_rows, names = load_vectors("table.bin"), TrainingOptions.for_rows, {}
    monkeypatch.setattr("hf_textclf.vocabulary.pretrained_tables.load_table", lambda _: table)
    quick = {"epochs": 1, "batch_size": 64, "validation_folds": 1}
    monkeypatch.setattr(TrainingOptions, "for_rows", lambda *given: replace(for_rows(*given), **quick))
    for language, code in blocks(page):
        if language == "python" and "import ray" not in code:
            exec(code, names)
        for line in re.findall(r"^hf-textclf .*", code.replace("\\\n", ""), re.MULTILINE):
            arguments = shlex.split(line, comments=True)[1:]
            if ELSEWHERE.search(line):
                assert parse(arguments)
            else:
                exit_code, _, said = command(*arguments)
                assert exit_code in (0, "--against" in arguments), said


def test_the_onnx_example_needs_neither_torch_nor_this_package(desk):
    hf_textclf.export_onnx("router", "router-onnx")
    assert python("-c", without("torch", "hf_textclf") + block_with("onnxruntime")).stdout == "解約 unsure\n"


def test_the_ray_example(desk):
    # Ray's API server probes cloud metadata addresses even with usage stats off, so it is not started. The settings
    # keep the rest on loopback.
    local = (
        "import ray, ray._private.node as node\n"
        "assert node.Node.start_api_server\n"
        "node.Node.start_api_server = lambda *_, **__: None\n"
        "ray.init(address='local', num_cpus=2, include_dashboard=False, object_store_memory=10**8)\n"
    )
    settings = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    settings |= dict.fromkeys(("http_proxy", "https_proxy"), "http://127.0.0.1:9") | {"no_proxy": "127.0.0.1,localhost"}
    assert "解約" in python("-c", local + block_with("ray"), env=settings).stdout.splitlines()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
