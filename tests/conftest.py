import os

# Before any Hugging Face import. No test reaches the real Hub: this port refuses at once.
os.environ.update(HF_ENDPOINT="http://127.0.0.1:9", HF_HUB_OFFLINE="1", HF_HUB_DISABLE_XET="1", OMP_NUM_THREADS="1")
os.environ.update(HF_UPDATE_DOWNLOAD_COUNTS="0", HF_HUB_DISABLE_TELEMETRY="1", GRADIO_ANALYTICS_ENABLED="False")
os.environ.update(LC_ALL="C.UTF-8")
os.environ.pop("HF_TOKEN", None)

import gc
import logging

import pytest
from hub_double import HubDouble
from hypothesis import HealthCheck, settings
from support import QUICK, sample, write_encoder

import hf_textclf
from hf_textclf.cli.main import main

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


def pytest_collection_finish():
    """The libraries are loaded by now, and each look for garbage among their objects takes a third of a second."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def router(tmp_path_factory):
    """The default recipe on the Japanese sample, without pretrained vectors."""
    return hf_textclf.train(sample("ja"), tmp_path_factory.mktemp("models") / "router", **QUICK | {"epochs": 8})


@pytest.fixture(scope="session")
def tagger(tmp_path_factory):
    rows = sample("en")
    pairs = rows.sample(frac=1, random_state=0).reset_index(drop=True)
    rows.loc[:150, "text"] += " " + pairs.text
    rows.loc[:150, "label"] += ";" + pairs.label
    return hf_textclf.train(
        rows, tmp_path_factory.mktemp("models") / "tagger", multi_label=True, **QUICK | {"epochs": 8}
    )


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """A tiny BERT in a folder, to stand for one on the Hub."""
    return write_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture
def notes(caplog):
    caplog.set_level(logging.INFO, "hf_textclf")
    return caplog


@pytest.fixture
def command(capsys):
    """Run the command in this process: its exit code, stdout and stderr."""

    def run(*arguments):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        return code, *capsys.readouterr()

    return run


@pytest.fixture
def hub(tmp_path):
    with HubDouble(tmp_path / "hub-home") as double:
        yield double
