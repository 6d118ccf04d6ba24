"""The reader of Stata, SPSS and SAS files, with their value labels and missing values."""

import io
import re
from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, listing
from etabli.data.tables.columns.durations import format_clock_duration
from etabli.data.tables.readers.table import Table, as_text, check_width, from_frame
from etabli.settings.sections import ReadOptions

# What each file starts with, by the name of pyreadstat's reader.
SIGNATURES = {
    "dta": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\x00",
    "sav": rb"\$FL[23]@\(#\)",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
TIME_FORMAT = re.compile(r"([DM]?TIME|HHMM|MMSS|HOUR)[0-9.]*")


def read_statistical(kind: str, content: bytes, options: ReadOptions, _: Collection[str]) -> Table:
    """Read a Stata, SPSS or SAS file as a table. `kind` is a key of SIGNATURES."""
    import pyreadstat

    read = getattr(pyreadstat, f"read_{kind}")
    try:
        frame, metadata = read(io.BytesIO(content), encoding=options.encoding)
        formats = metadata.original_variable_types.items()
        if time_columns := [
            name
            for name, variable_format in formats
            if TIME_FORMAT.fullmatch(variable_format or "")
        ]:
            # These are read as seconds, since times of day would wrap around after 24 hours.
            raw_options = {"usecols": time_columns, "disable_datetime_conversion": True}
            seconds, _metadata = read(io.BytesIO(content), encoding=options.encoding, **raw_options)
            frame[time_columns] = seconds[time_columns].map(format_clock_duration, "ignore")
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        ValueError,
        OverflowError,
    ) as error:
        raise EtabliError(
            f"the {kind} file is damaged, or its text needs data.encoding ({error}).",
            option="encoding",
        ) from None
    check_width(metadata.number_columns, options.limits)
    for name, stored in metadata.readstat_variable_types.items():
        # Going through text restores a 32-bit float as 5.1, and not as 5.0999999.
        if stored == "float" and frame[name].dtype.kind == "f":
            frame[name] = frame[name].to_numpy(np.float32).astype(str).astype(float)
    table = from_frame(frame)
    for original_name, name in zip(frame, list(table.cells), strict=True):
        if labels := metadata.variable_value_labels.get(original_name):
            _apply_value_labels(table, name, frame[original_name], labels)
    if partly_labelled := [name for name in table.coded if name not in table.categories]:
        table.notes.append(
            f"Only some values of {listing(partly_labelled, 8)} have labels, so the codes are "
            "read as numbers. To use the labels, give the column the type category in data.types."
        )
    return table


def _apply_value_labels(table: Table, name: str, codes: pd.Series, labels: dict[Any, str]) -> None:
    """Record a column's codes and value labels in `table.coded`. Modifies `table`.

    If every code has a label, or the codes are text, the column becomes categorical and holds the
    labels.
    """
    # Codes may share a label, such as dots in the middle of a scale. The code then goes in front.
    uses = Counter(labels.values())
    unique_labels = {
        code: text if uses[text] == 1 else f"{as_text(code)} {text}"
        for code, text in labels.items()
    }
    label_by_code = {
        code: as_text(unique_labels.get(code) or code) for code in codes.dropna().unique()
    }
    labelled = codes.map(label_by_code).astype("str").fillna("").set_axis(table.cells.index)
    table.coded[name] = table.cells[name], labelled
    if label_by_code.keys() <= labels.keys() or table.cells[name].dtype == "str":
        table.cells[name] = labelled
        table.categories.append(name)
