"""`etabli sample`: synthetic rows to a table, or images to PNG files."""

import re
import sys
from pathlib import Path

import pandas as pd

from etabli.core.errors import EtabliError, counted
from etabli.core.terminal import say
from etabli.data.encoders.columns import stacked
from etabli.data.schema import CONTENT, LABEL, Media
from etabli.data.tables.readers.cells import as_text
from etabli.data.tables.writers import export, write_csv
from etabli.prediction.predictor import Predictor


def sample_to(predictor: Predictor, count: int, output: Path | None, seed: int) -> None:
    media, rows = predictor.plan.table.media, predictor.sample(count, seed)
    for name, column in rows.select_dtypes("datetime").items():
        rows[name] = column.map(as_text)
    if media:
        output = output or Path("samples")
        _write_images(rows, media, output)
    elif output:
        export([rows], output)
    else:
        write_csv([rows], sys.stdout.buffer)
        return
    say(f"Wrote {counted(count, 'image' if media else 'row')} from {predictor.name} to {output}.")


def _write_images(rows: pd.DataFrame, media: Media, folder: Path) -> None:
    from etabli.data.media.images import as_picture

    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise EtabliError(f"-o {folder}: images go to a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    labels = rows[LABEL].fillna("") if LABEL in rows else [""] * len(rows)
    images = stacked(rows[CONTENT], media.dtype).reshape(-1, *media.shape)
    for number, (pixels, label) in enumerate(zip(images, labels, strict=True), 1):
        suffix = "_" + re.sub(r"[^\w-]+", "-", label)[:60] if label else ""
        as_picture(pixels).save(folder / f"{number:0{len(str(len(rows)))}}{suffix}.png")
