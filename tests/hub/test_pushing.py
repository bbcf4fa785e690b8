"""The real Hub client against the loopback double. It reads its settings on import, so it runs in fresh processes."""

import io
import json
import os
import shutil
import socket
import subprocess
import sys

import pandas as pd
import pytest
from gradio_client import Client
from hub_double import TOKEN
from huggingface_hub import ModelCard
from support import QUICK_FLAGS, ROOT, python, sample, without

from hf_textclf.hub.space import space_files
from hf_textclf.storage.saving import MODEL_FILES
from hf_textclf.storage.seen_rows import SEEN_ROWS

TEXT = "請求書が届きません"
SCORE = f"\nfor repo in sys.argv[1:]: print(load(repo)({TEXT!r})[0]['score'])"
RUNTIME = "from hf_textclf import TextClassifier; import sys\nload = TextClassifier.from_pretrained"
PIPELINE = (
    without("hf_textclf")
    + "import transformers as t\nload = lambda repo: t.pipeline('text-classification', repo, trust_remote_code=True)"
)


def cli(hub, *arguments, check=True, **env):
    return python("-m", "hf_textclf", *arguments, env=hub.env(**env), check=check)


def files_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_every_way_of_pushing_gives_a_repo_that_loads_by_id(hub, router, tmp_path):
    folder = shutil.copytree(router.folder, tmp_path / "model")
    (folder / "layers.py").write_text("SECRET")
    (folder / ".env").write_text("SECRET")
    (folder / "tickets.csv").write_text("SECRET")
    script = f"""
import transformers as t, hf_textclf
hf_textclf.TextClassifier.from_pretrained({str(folder)!r}).push_to_hub("ours", examples=["例"])
model = hf_textclf.TextCnnForSequenceClassification.from_pretrained({str(folder)!r})
tokenizer = t.AutoTokenizer.from_pretrained({str(folder)!r})
model.push_to_hub("me/stock")
arguments = t.TrainingArguments({str(tmp_path / "run")!r}, hub_model_id="me/trainer")
t.Trainer(model, arguments, processing_class=tokenizer).push_to_hub()
assert type(t.AutoModelForSequenceClassification.from_pretrained("me/ours")) is type(model)
"""
    python("-c", script, env=hub.env())
    ours = hub.repos["models", "me/ours"]
    assert (ours.private, len(ours.commits)) == (True, 2)
    assert set(files_of(router.folder)) - set(ours.files) == {SEEN_ROWS}
    assert set(ours.files) == {*MODEL_FILES, ".gitattributes"}
    assert ours.files["model.safetensors"] in hub.blobs.values()
    assert not any(
        secret.encode() in content for content in ours.files.values() for secret in (TOKEN, "SECRET", str(tmp_path))
    )
    card = ModelCard(ours.files["README.md"].decode())
    assert 'model_id = "me/ours"' in card.text
    assert card.data["widget"] == [{"text": "例"}]
    for cache, loader in (("a", RUNTIME), ("b", PIPELINE)):
        scores = python("-c", loader + SCORE, "me/ours", "me/stock", "me/trainer", env=hub.env(cache)).stdout.split()
        assert list(map(float, scores)) == pytest.approx([router(TEXT)[0]["score"]] * 3, abs=0.002)


def test_revisions_tokens_and_offline_mode(hub, router, tagger):
    hub.add("me/model", files_of(router.folder), private=True)
    hub.repos["models", "me/model"].commits.append(files_of(tagger.folder))
    script = f"""
from hf_textclf import TextClassifier as T
for revision in (None, "0" * 40):
    print(T.from_pretrained("me/model", token={TOKEN!r}, revision=revision).labels[0])
"""
    expected = [tagger.labels[0], router.labels[0]]
    assert python("-c", script, env=hub.env(token="")).stdout.split() == expected
    assert python("-c", script, env=hub.env(token="") | {"HF_HUB_OFFLINE": "1"}).stdout.split() == expected
    assert "private" in cli(hub, "predict", "me/model", "a", cache="other", token="", check=False).stderr


def test_a_public_repo_needs_the_option(hub, router):
    hub.add("me/open", {})
    refused = cli(hub, "push", router.folder, "me/open", check=False)
    assert (refused.returncode, hub.repos["models", "me/open"].files) == (2, {})
    assert "--public" in refused.stderr
    assert cli(hub, "push", router.folder, "open", check=False).returncode == 2
    cli(hub, "push", router.folder, "me/open", "--public")
    assert "config.json" in hub.repos["models", "me/open"].files


@pytest.mark.parametrize(
    ("repo_id", "token", "drop", "message"),
    [
        ("me/a", "", None, "hf auth login"),
        ("me/a", "hf_wrong", None, "hf auth login"),
        ("other/a", TOKEN, None, "no permission"),
        ("me/a/b c", TOKEN, None, "not valid"),
        ("me/a", TOKEN, "/commit/", "broke off"),
    ],
)
def test_a_failed_push_says_why_and_changes_nothing(hub, router, repo_id, token, drop, message):
    before, hub.drop = files_of(router.folder), drop
    done = cli(hub, "push", router.folder, repo_id, token=token, check=False)
    assert done.returncode == 2
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert files_of(router.folder) == before
    assert all(len(repo.commits) == 1 for repo in hub.repos.values())


def test_trains_from_a_hub_dataset_and_table_and_pushes(hub, encoder, tmp_path):
    rows, files = sample("en"), {"README.md": b"---\nlicense: mit\n---\n"}
    for split, part in (("train", rows[:300]), ("test", rows[300:])):
        pd.DataFrame.to_parquet(part, content := io.BytesIO(), index=False)
        files[f"{split}.parquet"] = content.getvalue()
    hub.add("me/tickets", files, "datasets")
    hub.add("me/encoder", files_of(encoder))
    arguments = [*QUICK_FLAGS, "--embeddings", "me/encoder", "--push-to-hub", "me/model", "--json"]
    scores = json.loads(cli(hub, "train", "me/tickets", "--output-dir", tmp_path / "model", *arguments).stdout)
    assert (scores["split"], scores["rows"]) == ("test", 60)
    data = ModelCard(hub.repos["models", "me/model"].files["README.md"].decode()).data
    assert (data.datasets, data.base_model, data.license) == (["me/tickets"], "me/encoder", "apache-2.0")


def test_the_space_starts_from_its_own_requirements_without_torch(hub, router, tmp_path):
    assert "HF_TOKEN" in cli(hub, "push", router.folder, "me/router", "--space").stderr
    space, folder = hub.repos["spaces", "me/router"], tmp_path / "space"
    assert space.private
    assert b"torch" not in space.files["requirements.txt"]
    for name, content in space.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    python("-m", "uv", "venv", "--python", sys.executable, tmp_path / "env")
    interpreter = tmp_path / "env" / "bin" / "python"
    python(
        "-m",
        "uv",
        "pip",
        "install",
        "--python",
        interpreter,
        "-r",
        folder / "requirements.txt",
        "-c",
        ROOT / "constraints.txt",
    )
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    env = os.environ | hub.env("space") | {"GRADIO_SERVER_PORT": str(port)}
    with subprocess.Popen([interpreter, "app.py"], cwd=folder, env=env, stderr=subprocess.PIPE, text=True) as app:
        try:
            said = []
            assert any(said.append(line) or "The demo is at" in line for line in app.stderr), "".join(said)
            [answer] = Client(f"http://127.0.0.1:{port}", verbose=False).predict(TEXT, api_name="/predict")
        finally:
            app.kill()
    assert answer["score"] == pytest.approx(router(TEXT)[0]["score"])
    rows = sample("ja")[::6]
    rows.assign(text=rows.text + "ね", label=[*rows.label[:50], *[""] * 10]).to_csv(folder / "in.csv", index=False)
    fill = ["-m", "hf_textclf", "fill", "in.csv", "--output", "out.xlsx", "--model", router.folder, "--json"]
    assert json.loads(subprocess.check_output([interpreter, *fill], cwd=folder))["scores"]["rows"] == 50


def test_spaces_demo_is_what_push_would_write_for_no_model():
    for name, content in space_files([], None).items():
        assert (ROOT / "spaces_demo" / name).read_bytes() == (
            content if isinstance(content, bytes) else content.read_bytes()
        )
