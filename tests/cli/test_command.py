import json
import signal
import subprocess
import sys

import pytest
from support import QUICK_FLAGS, SAMPLES, python, random_checkpoint, without

from hf_textclf import TextClassifier
from hf_textclf.cli.parser import _parsers


def test_training_prints_results_on_stdout_and_no_library_noise(tmp_path):
    done = python("-m", "hf_textclf", "train", SAMPLES / "support_ja.csv", "--output-dir", tmp_path, *QUICK_FLAGS)
    assert all(expected in done.stdout for expected in ("配送", "macro average", "majority class", "TF-IDF + SVM"))
    starts = [line.split()[0] for line in done.stderr.splitlines()[1:] if line]
    assert starts == ["epoch", "1", "2", "Refitting", "Saved"]


def test_help_needs_no_heavy_import():
    script = without("numpy", "torch", "numba") + "from hf_textclf.cli.main import main; main(['train', '--help'])"
    first = python("-c", script).stdout.partition("options:")[2].partition("\n\n")[0]
    assert ("--output-dir" in first, "--text-column" in first, first.count("\n  --") < 10) == (True, True, True)
    for parser in _parsers()[1].values():
        assert all(action.help for action in parser._actions)
        parser.format_help()


def test_scoring_loads_transformers_only_for_a_model_that_needs_it(router, tmp_path):
    checkpoint = random_checkpoint(
        router.checkpoint.tokenizer_json, "text-cnn-lstm", id2label=dict(enumerate(router.labels))
    )
    TextClassifier(checkpoint).save_pretrained(tmp_path)
    script = "import sys; from hf_textclf.cli.main import main; print(main(), 'transformers' in sys.modules)"
    for folder, loaded in ((router.folder, False), (tmp_path, True)):
        done = python("-c", script, "evaluate", folder, SAMPLES / "support_ja.csv", "--keep-seen")
        assert done.stdout.endswith(f"0 {loaded}\n")


def test_predict_prints_a_line_for_each_text(router, tagger, command):
    code, out, _ = command("predict", router.folder, "解約したい", "--json", "")
    assert (code, [json.loads(line)["label"] for line in out.splitlines()]) == (0, ["解約", "unsure"])
    assert command("predict", router.folder, "解約したい", "--top-k", 2)[1].count("\t") == 3
    assert (
        "cancellation" in json.loads(command("predict", tagger.folder, "cancel my subscription", "--json")[1])["label"]
    )
    assert len(command("predict", router.folder, "--input", SAMPLES / "support_ja.csv")[1].splitlines()) == 360


def test_stdin_is_answered_line_by_line_and_a_closed_pipe_is_no_error(router):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([sys.executable, "-m", "hf_textclf", "predict", router.folder], **pipes) as running:
        for text, label in (("解約したい\r\n", "解約"), ("\n", "unsure")):
            print(text, end="", file=running.stdin, flush=True)
            assert running.stdout.readline().split("\t")[0] == label
        running.stdout.close()
        running.stdin.write("more\n")
        running.stdin.close()
        assert (running.stderr.read(), running.wait()) == ("", 141)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_stopped_prediction_leaves_the_old_file(router, tmp_path, stop):
    (output := tmp_path / "out.csv").write_text("precious")
    arguments = [sys.executable, "-m", "hf_textclf", "predict", router.folder, "--output", output]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as running:
        running.stdin.write(b"some words\n" * 200_000)  # returns once most of it has been read, and rows written
        running.stdin.flush()
        assert any(path.stat().st_size for path in tmp_path.glob(".*.partial"))
        running.send_signal(stop)
        assert b"Traceback" not in running.stderr.read()
    assert output.read_text() == "precious"
    assert len(list(tmp_path.iterdir())) == 1 + (stop == signal.SIGKILL)


def test_explain_as_json_and_in_colour(router, command, monkeypatch):
    found = json.loads(command("explain", router.folder, "至急解約したい", "--json")[1])
    assert "解約" in max(found["spans"], key=lambda span: span["weight"])["text"]
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.delenv("NO_COLOR", raising=False)
    out = command("explain", router.folder, "至急解約したい\x1b[2J")[1]
    assert "\x1b[30;48;5;208m" in out
    assert "\x1b[2J" not in out


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        (None, [], "does not exist"),
        ("", [], "is empty"),
        ("text,label\na,x\nb,x\n", [], "only one class"),
        ("text,label\na,x\nb,y\n", ["--label-column", "topic"], "no column 'topic'. Its columns: text, label"),
        ("text,label\na,x\nb,y\n", ["--test", "missing.csv"], "missing.csv does not exist"),
        ("text,label\na,x\nb,y\n", ["--epochs", "many"], "--help"),
    ],
)
def test_a_mistake_gives_one_message_and_exit_2(command, tmp_path, content, arguments, message):
    if content is not None:
        (tmp_path / "data.csv").write_text(content)
    code, out, error = command("train", tmp_path / "data.csv", "--output-dir", tmp_path / "model", *arguments)
    assert (code, out, error.count("Error:")) == (2, "", 1)
    assert message in error
    assert not (tmp_path / "model").exists()
