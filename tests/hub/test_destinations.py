"""What a push does with the repos and the refusals that it meets. Each test is one process, with several pushes."""

import json
from dataclasses import replace

import pytest
from huggingface_hub import ModelCard, SpaceCard
from support import python

from hf_textclf.hub.space import space_files

CALLS = """
import json, sys, hf_textclf, huggingface_hub.utils._http as http
http.time.sleep = lambda seconds: None  # between the client's retries
for name, arguments, options in json.loads(sys.argv[1]):
    try:
        (hf_textclf.push if name == "push" else hf_textclf.TextClassifier.from_pretrained)(*arguments, **options)
        print("done")
    except hf_textclf.TextClfError as error:
        print(error)
"""


@pytest.fixture
def calls(hub):
    return lambda *each: python("-c", CALLS, json.dumps(each, default=str), env=hub.env()).stdout.splitlines()


def push(model, repo_id, **options):
    return "push", [model.folder, repo_id], options


def card(hub, repo_id):
    return ModelCard(hub.repos["models", repo_id].files["README.md"].decode()).data


def test_each_refusal_is_told_by_its_name(hub, calls, router):
    hub.add("them/gated", {"config.json": b"{}"}, gated=True)
    hub.add("me/busy", {})
    hub.limited = "me/busy"
    licence, pushing, loading, gated = calls(
        push(router, "me/a", license="Apache 2"),
        push(router, "me/busy"),
        ("load", ["me/busy"], {}),
        ("load", ["them/gated"], {}),
    )
    assert all(words in licence for words in ("'Apache 2'", "--license", "must be one of [apache-2.0"))
    assert ("models", "me/a") not in hub.repos
    assert not hub.blobs
    assert ("rate limit" in pushing, "rate limit" in loading, "is gated" in gated) == (True, True, True)


def test_only_our_own_and_empty_repos_are_written_to(hub, calls, router):
    hub.add("me/bert", {"config.json": b'{"model_type": "bert"}'}, private=True)
    hub.add("me/notes", {"README.md": b"My notes"}, private=True)
    hub.add("me/app", {"app.py": b"mine"}, "spaces", private=True)
    hub.add("me/shown", {}, "spaces", private=True, protected=True)
    hub.add("me/new", {".gitattributes": b"", "README.md": b"---\nlicense: mit\n---\n"}, private=True)
    *unrelated, protected, new = calls(
        *(push(router, repo_id, space=True) for repo_id in ("me/bert", "notes", "me/app", "me/shown")),
        push(router, "me/new"),
    )
    assert all("not from hf-textclf" in message for message in unrelated)
    assert "--public" in protected
    assert [key for key, repo in hub.repos.items() if len(repo.commits) > 1] == [("models", "me/new")]
    assert (new, card(hub, "me/new").license) == ("done", "mit")


def test_a_second_push_tidies_up_and_remembers(hub, calls, router, tagger):
    calls(push(router, "me/a", space=True, license="mit", examples=["例"]))
    model, space = hub.repos["models", "me/a"], hub.repos["spaces", "me/a"]
    assert "confusion.svg" in model.files
    model.files["notes.txt"] = space.files["notes.txt"] = space.files["hf_textclf/gone.py"] = b""
    assert calls(push(tagger, "me/a", space=True)) == ["done"]
    assert ("confusion.svg" in model.files, "hf_textclf/gone.py" in space.files) == (False, False)
    assert "notes.txt" in model.files.keys() & space.files.keys()
    assert (card(hub, "me/a").license, card(hub, "me/a")["widget"]) == ("mit", [{"text": "例"}])


def test_a_licence_that_came_with_the_old_vectors_goes_with_them(hub, calls, router):
    report = {"rows": 9, "sources": [{"source": "a/b", "license": "apache-2.0", "coverage": 1}]}
    files = {"README.md": b"---\nlicense: apache-2.0\n---\n", "training_report.json": json.dumps(report).encode()}
    hub.add("me/a", files | {"config.json": b'{"model_type": "text-cnn"}'}, private=True)
    calls(push(router, "me/a"))
    assert card(hub, "me/a").license == "unknown"


def test_a_free_account_gets_the_free_hardware_or_advice(hub, calls, router):
    hub.free_hardware = ["zero-a10g"]
    *pushed, paid = calls(
        *[push(router, "me/a", space=True, allow_training=True)] * 2, push(router, "me/b", space=True, hardware="t4")
    )
    space = hub.repos["spaces", "me/a"]
    assert (pushed, space.hardware) == (["done"] * 2, "zero-a10g")
    assert SpaceCard(space.files["README.md"].decode()).data.python_version == "3.12"
    assert b"torch" in space.files["requirements.txt"].splitlines()
    assert all(words in space.files["app.py"] for words in (b"@spaces.GPU", b"ALLOW_TRAINING = True"))
    assert all(words in paid for words in ("paid plan", "--hardware zero-a10g", "hf-textclf demo me/b"))
    assert "config.json" in hub.repos["models", "me/b"].files


def test_a_space_that_needs_torch_takes_the_cpu_build(router):
    checkpoint = router.checkpoint
    deep = replace(checkpoint.description, network=replace(checkpoint.network, conv_layers=2))
    for files in (space_files([], None), space_files(["me/a"], replace(checkpoint, description=deep))):
        index, torch, *others = files["requirements.txt"].decode().splitlines()
        assert (index.endswith("/whl/cpu"), torch.endswith("+cpu")) == (True, True)
        assert not any(line.startswith("torch") for line in others)
