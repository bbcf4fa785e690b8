"""Shows the models listed in README.md's front matter. With none listed, it trains the bundled sample."""

from pathlib import Path

from huggingface_hub import SpaceCard

from hf_textclf import launch_demo

if __name__ == "__main__":
    launch_demo(*SpaceCard.load(Path(__file__).with_name("README.md")).data.models or [])
