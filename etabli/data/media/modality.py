"""The modality for images, sounds and signals."""

import base64
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.data.dataset import Dataset
from etabli.data.media.description import CONTENT, FILE, LABEL, Media, stack_byte_cells
from etabli.data.media.ingestion import holds_media, ingest_media, read_new_media
from etabli.data.modality import Modality, NewRows, Wanted, require_single_path
from etabli.data.tables.readers.table import Table
from etabli.settings.sections import ColumnType, Data, Preprocess, ReadOptions, Split

MOST_GENERATED_IMAGES = 3_000
MOST_GENERATED_PIXELS = 3 * 64 * 64  # This is small because the generator's layers are dense.


class MediaModality(Modality):
    """The modality in which each row is one image, sound or signal."""

    usual_task = "classification"

    @cached_property
    def media(self) -> Media:
        """Return the medium and the shape that the schema holds."""
        return Media.model_validate(self.schema.details)

    @classmethod
    def recognises(cls, path: Path, data: Data) -> bool:
        """Return whether the path is a folder, a file of arrays or an archive of media."""
        return holds_media(path, data.limits)

    @classmethod
    def read(
        cls,
        paths: list[Path],
        test_path: Path | None,
        data: Data,
        split: Split,
        target_type: ColumnType | None,
    ) -> Dataset:
        """Read the images, sounds or signals into a dataset."""
        return ingest_media(require_single_path(paths, data), test_path, data, target_type)

    def read_new(self, rows: NewRows, wanted: Wanted, options: ReadOptions) -> Iterable[Table]:
        """Read new items from a path, a DataFrame or an array, as a single chunk."""
        if isinstance(rows, np.ndarray):
            rows = pd.DataFrame({CONTENT: list(rows)})
        return [read_new_media(rows, self.media, options.limits, LABEL in wanted.features)]

    def encoder(self, types: dict[str, ColumnType], preprocess: Preprocess) -> Any:
        """Return an unfitted encoder for arrays of this shape."""
        from etabli.data.media.encoder import MediaEncoder

        return MediaEncoder(types, self.media)

    def show(self, features: pd.DataFrame, captions: list[str]) -> dict[str, Any]:
        """Return the rows' values in base64, with their shape and captions, for the report."""
        values, media = base64.b64encode(b"".join(features[CONTENT])).decode(), self.media
        return {"values": values, "dtype": media.dtype, "shape": media.shape, "captions": captions}

    @property
    def libraries(self) -> list[str]:
        """List the library that decodes this medium, if it needs one."""
        return {"image": ["pillow"], "sound": ["soundfile"]}.get(self.media.medium, [])

    @property
    def bookkeeping(self) -> list[str]:
        """List the column of file names, which is never a feature."""
        return [FILE]

    def shown_columns(self, features: list[str]) -> list[str]:
        """List only the column of file names, by which a person recognises a row."""
        return [FILE]

    def kept_columns(self, present: list[str], asked: list[str]) -> list[str]:
        """List the column of file names, and refuse a request to keep any other."""
        if others := [name for name in asked if name != FILE]:
            raise EtabliError(
                f"--keep {others[0]}: images and sounds have no columns to keep. Remove --keep. "
                f"The output always has the column {FILE}."
            )
        return [FILE] if FILE in present else []

    @classmethod
    def propose_before_reading(cls, params: dict[str, Any]) -> None:
        """Reduce the data section of `params` to the path and the label, and empty preprocess."""
        params |= {"data": {"path": params["data"]["path"], "target": LABEL}, "preprocess": {}}

    def generated_rows(self, training_rows: int) -> int:
        """Return how many images to score a generator on. Refuse large images and other media."""
        if self.media.medium != "image" or np.prod(self.media.shape) > MOST_GENERATED_PIXELS:
            raise EtabliError(
                "data.path: only images of up to 64 × 64 can be generated. "
                "To shrink larger images, set data.side: 64."
            )
        return min(training_rows, MOST_GENERATED_IMAGES)

    def write(self, rows: pd.DataFrame, output: Path | None) -> tuple[str, Path]:
        """Write generated images as PNG files, and return the noun "image" and the folder.

        The folder is `samples` by default, and must be new or empty.
        """
        from etabli.data.media.images import to_pillow_image

        folder = output or Path("samples")
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise EtabliError(
                f"-o {folder}: this path is already in use. "
                "Give a new or empty folder for the images."
            )
        folder.mkdir(parents=True, exist_ok=True)
        labels = rows[LABEL].fillna("") if LABEL in rows else [""] * len(rows)
        images = stack_byte_cells(rows[CONTENT], self.media.dtype).reshape(-1, *self.media.shape)
        for number, (pixels, label) in enumerate(zip(images, labels, strict=True), 1):
            suffix = "_" + re.sub(r"[^\w-]+", "-", label)[:60] if label else ""
            to_pillow_image(pixels).save(folder / f"{number:0{len(str(len(rows)))}}{suffix}.png")
        return "image", folder
