"""Reading of images, sounds and signals from a folder, an archive or a file of arrays."""

import base64
import hashlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from etabli.core import layout
from etabli.core.errors import EtabliError, prefix_errors
from etabli.core.terminal import progress
from etabli.data.archives import decompress
from etabli.data.dataset import Dataset, Source
from etabli.data.folders import (
    ARCHIVES,
    File,
    describe_skipped_files,
    infer_classes_from_folders,
    list_files,
)
from etabli.data.media import arrays
from etabli.data.media.description import CONTENT, FILE, LABEL, Media
from etabli.data.schema import Column, Schema
from etabli.data.tables.columns.labels import respell, usual_spellings
from etabli.data.tables.readers.table import Table, text_column
from etabli.settings.sections import Case, ColumnType, Data, Limits


def holds_media(path: Path, limits: Limits) -> bool:
    """Return whether the path is a folder, a file of arrays, or an archive of images or sounds."""
    if path.is_dir() or _holds_arrays(path, limits):
        return True
    with prefix_errors(path.name):
        files = list_files(path, limits) if path.name.lower().endswith(ARCHIVES) else []
    is_workbook = any(file.name.suffix == ".xml" for file in files[:3])
    return not is_workbook and sum(bool(file.medium) for file in files) > 1


def _holds_arrays(path: Path, limits: Limits) -> bool:
    """Return whether the path is an .npz file or an IDX file of images."""
    if path.suffix.lower() == ".npz":
        return True
    return (
        "idx" in path.name
        and path.is_file()
        and decompress(path, limits).startswith(arrays.IDX_IMAGES)
    )


def ingest_media(
    path: Path, test_path: Path | None, data: Data, type_: ColumnType | None
) -> Dataset:
    """Read the training data and any test data into a dataset of file, content and label.

    The test data is converted to the shape of the training data. `type_` is the type of the labels.
    """
    with prefix_errors(path.name):
        rows, media, notes = _read_media(path, data.limits, None, data)
    test = rows[:0]
    if test_path:
        with prefix_errors(test_path.name):
            test, _, test_notes = _read_media(test_path, data.limits, media, data)
        rows, notes = pd.concat([rows, test]), notes + test_notes
    columns = {FILE: Column(type="text"), CONTENT: Column(type="array")}
    if is_labelled := bool(rows[LABEL].notna().any()):
        columns[LABEL] = Column(type="number" if type_ == "number" else "category")
        rows[LABEL] = _convert_labels(rows[LABEL], columns[LABEL], data.case, notes)
    size = " × ".join(map(str, media.shape))
    notes.insert(
        0,
        f"Each row is read as {'an' if media.medium == 'image' else 'a'} {media.medium} of {size}.",
    )
    if media.deep_span:
        low, high = media.deep_span
        notes.insert(1, f"In images of over eight bits, {low:g} is black and {high:g} is white.")
    schema = Schema(
        columns=columns,
        targets=[LABEL] if is_labelled else [],
        modality="media",
        details=media.model_dump(),
    )
    hasher = hashlib.sha256(rows[LABEL].to_json(orient="values").encode())
    for content in rows[CONTENT]:
        hasher.update(content)
    source = Source(table=schema, sha256=hasher.hexdigest(), test_rows=len(test), notes=notes)
    return Dataset(rows[list(columns)], source)


def _convert_labels(labels: pd.Series, column: Column, case: Case, notes: list[str]) -> pd.Series:
    """Return the labels as numbers, or as classes with their spellings merged.

    Each merged spelling adds a note to `notes`.
    """
    if column.type == "number":
        try:
            return labels.astype(float)
        except ValueError as error:
            raise EtabliError(f"regression needs labels that are numbers: {error}.") from None
    labels, changed = respell(labels, usual_spellings(labels, case), case)
    notes.extend(f"The class {old!r} is merged with {new!r}." for old, new in changed.items())
    return labels


def _read_media(
    path: Path, limits: Limits, media: Media | None, data: Data | None
) -> tuple[pd.DataFrame, Media, list[str]]:
    """Return the rows at a path, the Media that they were converted to, and notes.

    If `media` is None, it is inferred from the data. If `data` is None, folder names are not read
    as labels.
    """
    if _holds_arrays(path, limits):
        x, y = arrays.read_arrays(path, limits)
        is_inferred = data and not media and not data.medium and x.ndim == 3
        notes = (
            ["The rows could be images or signals. If they are read wrongly, set data.medium."]
            if is_inferred
            else []
        )
        media = media or arrays.infer_media(x, data.medium if data else None)
        labels = text_column(y.tolist()).replace("", None) if y is not None else [None] * len(x)
        names = [f"{path.name}[{index}]" for index in range(len(x))]
        return _build_frame(names, list(arrays.convert(x, media)), labels), media, notes

    files = list_files(path, limits)
    media_seen = Counter(file.medium for file in files if file.medium)
    medium = media.medium if media else max(media_seen, key=media_seen.__getitem__, default="image")
    if medium == "signal":
        raise EtabliError(
            "signals can't be read from this path. Give an .npz file with the array x."
        )
    notes = describe_skipped_files([file for file in files if file.medium != medium])
    files, reader = [file for file in files if file.medium == medium], _import_reader(medium)
    if media is None:
        measured = list(_read_each_file(files, reader.measure, reader.UNREADABLE, notes))
        files = [file for file, _ in measured]
        media = reader.infer_media(
            np.array([measures for _, measures in measured]), data.side if data else None
        )
    converted = list(
        _read_each_file(files, partial(reader.convert, media=media), reader.UNREADABLE, notes)
    )
    files = [file for file, _ in converted]
    labels = infer_classes_from_folders(files) if data else [None] * len(files)
    return (
        _build_frame(
            [str(file.name) for file in files], [values for _, values in converted], labels
        ),
        media,
        notes,
    )


def _import_reader(medium: str) -> Any:
    """Import and return the module that reads this medium: `images` or `sounds`."""
    return import_module(f"etabli.data.media.{medium}s")


def _read_each_file(
    files: list[File], read: Callable[[bytes], Any], errors: Any, notes: list[str]
) -> Iterator[tuple[File, Any]]:
    """Yield each file with the result of `read` on its bytes.

    A file that raises one of `errors` is skipped, with a note added to `notes`. Raise an error if
    no file can be read.
    """
    read_count = 0
    for file in progress(files, len(files), "Reading files"):
        try:
            result = read(file.read())
        except errors:
            notes.append(f"Skipped {str(file.name)!r}, which can't be read.")
        else:
            read_count += 1
            yield file, result
    if not read_count:
        advice = "To read a folder of tables as one, set data.streaming: true."
        raise EtabliError(
            " ".join(["there is no readable image or sound here.", *notes[:3], advice])
        )


def _build_frame(names: list[str], values: list[np.ndarray], labels: Any) -> pd.DataFrame:
    """Return a table of file names, contents as bytes and labels, with rows numbered from 1."""
    rows = pd.DataFrame(
        {FILE: pd.array(names, "str"), CONTENT: [array.tobytes() for array in values]}
    )
    return rows.assign(**{LABEL: pd.array(labels, "str")}).set_axis(rows.index + 1)


def _stack_arrays(cells: list[Any]) -> np.ndarray:
    """Return cells that each hold an array of numbers as one array, or raise an error."""
    with suppress(ValueError):
        if (stacked := np.array(cells)).dtype.kind in "biuf":
            return stacked
    raise EtabliError(
        f"the cells of {CONTENT!r} must all be files, or all be arrays of numbers of one shape."
    )


def read_new_media(
    rows: Path | pd.DataFrame, media: Media, limits: Limits, with_labels: bool = False
) -> Table:
    """Read new images, sounds or signals from a path or a DataFrame, in the study's shape.

    A DataFrame's `content` column holds arrays, or each file's bytes, plain or in base64.
    """
    if isinstance(rows, Path):
        as_for_training = Data(path=layout.RAW.as_posix()) if with_labels else None
        frame, _, notes = _read_media(rows, limits, media, as_for_training)
        columns = [FILE, CONTENT, *([LABEL] if with_labels and frame[LABEL].count() else [])]
        return Table(frame.fillna({LABEL: ""})[columns], notes=notes)
    if CONTENT not in rows:
        raise EtabliError(f"give a path, an array, or a DataFrame with the column {CONTENT!r}.")
    cells = rows[CONTENT].tolist()
    if not all(isinstance(cell, bytes | str) for cell in cells):
        values = list(arrays.convert(_stack_arrays(cells), media))
    else:
        reader = _import_reader(media.medium)
        try:
            contents = [base64.b64decode(cell) if isinstance(cell, str) else cell for cell in cells]
            values = [reader.convert(content, media) for content in contents]
        except reader.UNREADABLE as error:
            raise EtabliError(
                f"a cell of {CONTENT!r} is not a readable {media.medium} file: {error}"
            ) from None
    return Table(pd.DataFrame({CONTENT: [array.tobytes() for array in values]}))
