"""The files of a Gradio Space. hf-textclf is not on PyPI, so its source goes beside app.py."""

from collections.abc import Sequence
from importlib.metadata import requires
from pathlib import Path

from huggingface_hub import SpaceCardData
from packaging.requirements import Requirement

from ..storage.checkpoint import Checkpoint

_GRADIO_VERSION = "6.34.0"
_SERVING = (
    "charset-normalizer excelize gradio huggingface-hub numba numpy pyarrow python-calamine safetensors tokenizers "
    "tqdm xlsxwriter"
)
_APP = '''"""Shows the models listed in README.md's front matter. With none listed, it trains the bundled sample."""

from pathlib import Path

from huggingface_hub import SpaceCard

from hf_textclf import launch_demo

if __name__ == "__main__":
    launch_demo(*SpaceCard.load(Path(__file__).with_name("README.md")).data.models or [])
'''
_README = """---
{front_matter}
---

A demo of hf-textclf classifiers. It shows the models listed under `models` above; with none listed, it trains two on
the bundled sample when it starts. For a private model, add a secret named `HF_TOKEN` with a token that can read it.
"""


def space_files(model_ids: Sequence[str], checkpoint: Checkpoint | None) -> dict[str, Path | bytes]:
    """By path in the Space. With no `checkpoint`, the Space has to train, and needs everything."""
    package = Path(__file__).parent.parent
    front_matter = SpaceCardData(
        title=model_ids[0].partition("/")[2] if model_ids else "hf-textclf demo",
        sdk="gradio",
        sdk_version=_GRADIO_VERSION,
        python_version="3.11",
        app_file="app.py",
        models=list(model_ids),
    )
    sources = sorted(path for suffix in ("py", "jinja", "css", "csv", "toml") for path in package.rglob(f"*.{suffix}"))
    return {
        "app.py": _APP.encode(),
        "README.md": _README.format(front_matter=front_matter.to_yaml()).encode(),
        "requirements.txt": "".join(f"{line}\n" for line in _requirements(checkpoint)).encode(),
        **{path.relative_to(package.parent).as_posix(): path for path in sources},
    }


def _requirements(checkpoint: Checkpoint | None) -> list[str]:
    declared = [Requirement(line) for line in requires("hf-textclf") or ()]
    if checkpoint is None:
        wanted = {requirement.name for requirement in declared if requirement.marker is None}
    else:
        wanted = set(_SERVING.split())
        wanted |= set() if checkpoint.network.kernel else {"torch", "transformers"}
        wanted |= {"fugashi", "unidic-lite"} if checkpoint.mecab else set()
    return sorted({f"{found.name}{found.specifier}" for found in declared if found.name in wanted})
