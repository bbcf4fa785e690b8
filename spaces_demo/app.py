"""Shows the models listed in README.md's front matter. With none listed, it trains the bundled sample."""

import os
from pathlib import Path

from huggingface_hub import SpaceCard

import hf_textclf

ALLOW_TRAINING = False  # on visitors' own sheets; it needs torch, transformers, accelerate and msgpack

if os.environ.get("SPACES_ZERO_GPU"):
    import spaces

    @spaces.GPU
    def never_called() -> None:
        """ZeroGPU starts only an app that has a function for the GPU. This one works on the CPU."""


if __name__ == "__main__":
    models = SpaceCard.load(Path(__file__).with_name("README.md")).data.models or []
    hf_textclf.launch_demo(*models, allow_training=ALLOW_TRAINING)
