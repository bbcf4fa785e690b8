"""Whatever goes wrong during training, the output folder holds a whole model and all the user's files."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import QUICK, QUICK_FLAGS, SAMPLES, python, sample

from hf_textclf import TextClassifier, TextClfError, train
from hf_textclf.hub.card import card_files
from hf_textclf.storage import output_folder
from hf_textclf.training.trainer import Progress


@pytest.fixture
def folder(router, tmp_path):
    folder = shutil.copytree(router.folder, tmp_path / "model")
    (folder / "notes.txt").write_text("mine")
    return folder


def contents(folder):
    return {
        path.name: path.read_bytes() for path in folder.iterdir() if path.is_file() and not path.name.startswith(".")
    }


def interrupt_after(monkeypatch, owner, name, calls):
    original, count = getattr(owner, name), iter(range(calls))

    def counted(*arguments, **keywords):
        if next(count, None) is None:
            raise KeyboardInterrupt
        return original(*arguments, **keywords)

    monkeypatch.setattr(owner, name, counted)


@pytest.mark.parametrize(
    "steps", [5, 45, 72, 100], ids=["first epoch", "third epoch", "start of refit", "end of refit"]
)
@pytest.mark.parametrize("architecture", ["cnn", "lstm"])
def test_resuming_gives_the_model_of_an_unbroken_run(folder, tmp_path, monkeypatch, steps, architecture):
    before, options = contents(folder), QUICK | {"epochs": 4, "architecture": architecture}
    with monkeypatch.context() as patch:
        interrupt_after(patch, Progress, "on_step_end", steps)
        with pytest.raises(KeyboardInterrupt):
            train(sample("en"), folder, **options)
    assert contents(folder) == before
    with pytest.raises(TextClfError, match="other data or options"):
        train(sample("en"), folder, resume=True, seed=5, **options)
    with monkeypatch.context() as patch:
        interrupt_after(
            patch, Progress, "on_step_end", 118 - steps + 23
        )  # all that is left, and at most an epoch again
        train(sample("en"), folder, resume=True, **options)
    train(sample("en"), tmp_path / "unbroken", **options)
    assert contents(folder)["model.safetensors"] == contents(tmp_path / "unbroken")["model.safetensors"]
    assert {path.name for path in folder.iterdir()} == set(before)


def test_resuming_keeps_the_finished_folds(tmp_path, monkeypatch):
    options = QUICK | {"validation_folds": 3}  # 30 steps for each, and 46 for the refit
    with monkeypatch.context() as patch:
        interrupt_after(patch, Progress, "on_step_end", 70)
        with pytest.raises(KeyboardInterrupt):
            train(sample("en"), tmp_path / "broken", **options)
    with monkeypatch.context() as patch:
        interrupt_after(patch, Progress, "on_step_end", 30 + 46)
        resumed = train(sample("en"), tmp_path / "broken", resume=True, **options)
    unbroken = train(sample("en"), tmp_path / "unbroken", **options)
    assert contents(resumed.folder)["model.safetensors"] == contents(unbroken.folder)["model.safetensors"]


@pytest.mark.parametrize("moved", [0, 2, 7, 11])
def test_a_stop_while_files_move_leaves_a_whole_model(folder, tagger, monkeypatch, moved):
    with monkeypatch.context() as patch:
        interrupt_after(patch, Path, "replace", moved)
        with pytest.raises(KeyboardInterrupt):
            output_folder.install(tagger.checkpoint, card_files(tagger.checkpoint), folder)
    assert TextClassifier.from_pretrained(folder)("refund") == tagger("refund")
    with output_folder.claim(folder):
        assert contents(folder)["model.safetensors"] == contents(tagger.folder)["model.safetensors"]


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_running_training_holds_its_folder_and_can_be_stopped(folder, stop):
    before = contents(folder)
    arguments = [
        "train",
        SAMPLES / "support_en.csv",
        "--output-dir",
        folder,
        *QUICK_FLAGS,
        "--epochs",
        "999",
        "--patience",
        "999",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "hf_textclf", *arguments], stderr=subprocess.PIPE, text=True
    ) as running:
        try:
            next(line for line in running.stderr if line.startswith("    2 "))
            with pytest.raises(TextClfError, match="Another training"):
                train(sample("en"), folder, **QUICK)
        finally:
            running.send_signal(stop)
        said = running.stderr.read()
    assert contents(folder) == before
    assert "Traceback" not in said
    assert stop == signal.SIGKILL or (running.returncode == 130 and "--resume" in said)
    assert "billing" in train(sample("en"), folder, **QUICK).labels


def test_a_full_disk_is_explained(folder):
    before = contents(folder)
    script = (
        "import resource, sys\n"
        "from hf_textclf.cli.main import main\n"
        "for size in (5_000, 100_000, 400_000):  # the data, a checkpoint's weights, and its optimiser state\n"
        "    resource.setrlimit(resource.RLIMIT_FSIZE, (size, -1))\n"
        "    print(main(sys.argv[1:]))"
    )
    done = python("-c", script, "train", SAMPLES / "support_en.csv", "--output-dir", folder, *QUICK_FLAGS)
    assert done.stdout.split() == ["2"] * 3
    assert done.stderr.count("free space") == 3
    assert contents(folder) == before


def test_a_resume_that_fails_keeps_the_checkpoints(folder, monkeypatch):
    with monkeypatch.context() as patch:
        interrupt_after(patch, Progress, "on_step_end", 30)
        with pytest.raises(KeyboardInterrupt):
            train(sample("en"), folder, **QUICK)
    checkpoints = list(folder.glob(".training/alone-0/checkpoint-*"))

    def offline(*_):
        raise TextClfError("The Hub cannot be reached.")

    monkeypatch.setattr("hf_textclf.training.building.pretrained_vectors", offline)
    with pytest.raises(TextClfError, match="Hub"):
        train(sample("en"), folder, resume=True, **QUICK)
    assert list(folder.glob(".training/alone-0/checkpoint-*")) == checkpoints != []


def test_training_needs_no_writable_hf_home(tmp_path):
    (tmp_path / "file").touch()
    arguments = ["train", SAMPLES / "support_en.csv", "--output-dir", tmp_path / "model", *QUICK_FLAGS]
    python("-m", "hf_textclf", *arguments, env={"HF_HOME": str(tmp_path / "file" / "home")})
    assert "billing" in TextClassifier.from_pretrained(tmp_path / "model").labels


def test_retraining_leaves_no_file_of_the_old_model(folder):
    assert (folder / "confusion.svg").exists()
    train(sample("en"), folder, multi_label=True, **QUICK)
    assert not (folder / "confusion.svg").exists()


def test_a_tilde_means_home_everywhere(tmp_path, monkeypatch, command, encoder):
    home = shutil.copytree(encoder, tmp_path / "home" / "encoder").parent
    (home / "data").mkdir()
    sample("en")[::2].to_csv(home / "data" / "train.csv", index=False)
    sample("en")[1::2].to_csv(home / "data" / "test.csv", index=False)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(tmp_path)
    for line in (
        "train ~/data --output-dir ~/m --embeddings ~/encoder --epochs 1",
        "predict ~/m --input ~/data --output ~/out.csv",
        "vectors train ~/data/test.csv --output ~/vectors.txt --size 8",
        "vectors similar ~/vectors.txt the",
        "compare ~/data --embeddings ~/vectors.txt --epochs 1 --chart ~/chart.svg",
    ):
        code, _, said = command(*line.split())
        assert code == 0, said
    report = TextClassifier.from_pretrained(home / "m").report
    assert (report["split"], report["options"]["embeddings"]) == ("test", "a local file or folder")
    assert {"out.csv", "vectors.txt", "chart.svg"} < {path.name for path in home.iterdir()}
    assert list(tmp_path.iterdir()) == [home]


def test_the_users_own_files_are_never_replaced(folder, tmp_path):
    (tmp_path / "README.md").write_text("my project")
    with pytest.raises(TextClfError, match=r"README\.md"):
        train(sample("en"), tmp_path, **QUICK)
    assert (tmp_path / "README.md").read_text() == "my project"

    (folder / "README.md").write_text("my card")
    train(sample("en"), folder, **QUICK)
    train(sample("en"), folder, **QUICK)
    assert [path.read_text() for path in folder.glob("README.*.md")] == ["my card"]
    assert (folder / "notes.txt").read_text() == "mine"
