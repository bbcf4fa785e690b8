"""The files of a Gradio Space. hf-textclf is not on PyPI, so its source goes beside app.py."""

from collections.abc import Sequence
from importlib.metadata import requires
from pathlib import Path

from huggingface_hub import SpaceCardData
from packaging.requirements import Requirement

from ..storage.checkpoint import Checkpoint

FREE_HARDWARE = "zero-a10g"  # ZeroGPU
_GRADIO_VERSION = "6.34.0"
_PYTHON_VERSION = "3.12"  # ZeroGPU has only this and 3.10
_CPU_TORCH = ["--extra-index-url https://download.pytorch.org/whl/cpu", "torch==2.13.0+cpu"]
_TRAINING_ONLY = {"accelerate", "matplotlib", "msgpack", "torch", "transformers"}
_APP = '''"""Shows the models listed in README.md's front matter. With none listed, it trains the bundled sample."""

import os
from pathlib import Path

from huggingface_hub import SpaceCard

import hf_textclf

ALLOW_TRAINING = {allow_training}  # on visitors' own sheets; it needs torch, transformers, accelerate and msgpack

if os.environ.get("SPACES_ZERO_GPU"):
    import spaces

    @spaces.GPU
    def never_called() -> None:
        """ZeroGPU starts only an app that has a function for the GPU. This one works on the CPU."""


if __name__ == "__main__":
    models = SpaceCard.load(Path(__file__).with_name("README.md")).data.models or []
    hf_textclf.launch_demo(*models, allow_training=ALLOW_TRAINING)
'''
_README = """---
{front_matter}
---

A demo of hf-textclf classifiers. It shows the models listed under `models` above; with none listed, it trains two on
the bundled sample when it starts. For a private model, add a secret named `HF_TOKEN` with a token that can read it.
"""


def space_files(
    model_ids: Sequence[str],
    checkpoint: Checkpoint | None,
    *,
    hardware: str | None = None,
    allow_training: bool = False,
) -> dict[str, Path | bytes]:
    """By path in the Space. With no `checkpoint`, the Space has to train, and needs everything."""
    package = Path(__file__).parent.parent
    front_matter = SpaceCardData(
        title=model_ids[0].partition("/")[2] if model_ids else "hf-textclf demo",
        sdk="gradio",
        sdk_version=_GRADIO_VERSION,
        python_version=_PYTHON_VERSION,
        app_file="app.py",
        models=list(model_ids),
    )
    sources = sorted(
        path for suffix in ("py", "jinja", "css", "csv", "toml", "txt") for path in package.rglob(f"*.{suffix}")
    )
    return {
        "app.py": _APP.format(allow_training=allow_training).encode(),
        "README.md": _README.format(front_matter=front_matter.to_yaml()).encode(),
        "requirements.txt": "".join(
            f"{line}\n" for line in _requirements(checkpoint, hardware, allow_training)
        ).encode(),
        **{path.relative_to(package.parent).as_posix(): path for path in sources},
    }


def _requirements(checkpoint: Checkpoint | None, hardware: str | None, trains: bool) -> list[str]:
    declared = [Requirement(line) for line in requires("hf-textclf") or ()]
    wanted = {requirement.name for requirement in declared if requirement.marker is None}
    if checkpoint and not trains:
        wanted -= _TRAINING_ONLY - (set() if checkpoint.network.kernel else {"torch", "transformers"})
    if trains or (checkpoint and checkpoint.mecab):
        wanted |= {"fugashi", "unidic-lite"}
    # PyPI's torch brings gigabytes of CUDA. ZeroGPU comes with a torch of its own, and refuses other builds.
    torch = [] if "torch" not in wanted else ["torch"] if hardware == FREE_HARDWARE else _CPU_TORCH
    return [
        *torch,
        *sorted({f"{found.name}{found.specifier}" for found in declared if found.name in wanted - {"torch"}}),
    ]
