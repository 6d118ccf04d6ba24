"""`etabli sample`: synthetic rows, written as their modality writes them."""

from pathlib import Path

from etabli.core.errors import counted
from etabli.core.terminal import say
from etabli.prediction.predictor import Predictor


def sample_to(predictor: Predictor, count: int, output: Path | None, seed: int) -> None:
    if written := predictor.plan.modality.write(predictor.sample(count, seed), output):
        noun, path = written
        say(f"Wrote {counted(count, noun)} from {predictor.name} to {path}.")
