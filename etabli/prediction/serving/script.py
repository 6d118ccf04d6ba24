"""The command line of an exported folder's serve.py."""

import argparse
from pathlib import Path
from typing import Any

from etabli.core.terminal import exit_on_error
from etabli.prediction.opening import open_model
from etabli.prediction.serving.app import run
from etabli.prediction.serving.desk import Desk
from etabli.prediction.serving.options import HELP, Options


def main(study: Path, version: str) -> None:
    """Parse the command line, and serve the model in the folder `study` as this version."""

    def open_export() -> Any:
        """Return the model, with the version that it had when it was exported."""
        model = open_model(study)
        model.stored.registered_version = version
        return model

    parser = argparse.ArgumentParser(description="Serve this model over HTTP.")
    types = {"port": int, "host": str, "request_log": Path, "max_rows": int, "max_mb": float}
    for name, type_ in types.items():
        flag = f"--{name.replace('_', '-')}"
        parser.add_argument(flag, type=type_, default=getattr(Options, name), help=HELP[name])
    parser.add_argument("--strict", action="store_true", help=HELP["strict"])
    options = Options(**vars(parser.parse_args()))
    with exit_on_error():
        desk = Desk(options)
        desk.load(open_export)
        run(desk)
