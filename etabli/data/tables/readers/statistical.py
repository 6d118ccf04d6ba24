"""Files of Stata, SPSS and SAS, with their value labels and their declared missing values."""

import io
import re
from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, listing
from etabli.data.tables.columns.durations import written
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
    import pyreadstat

    read = getattr(pyreadstat, f"read_{kind}")
    try:
        frame, about = read(io.BytesIO(content), encoding=options.encoding)
        formats = about.original_variable_types.items()
        if times := [name for name, one in formats if TIME_FORMAT.fullmatch(one or "")]:
            # As times of day, they would start again after 24 hours.
            raw = {"usecols": times, "disable_datetime_conversion": True}
            seconds, _about = read(io.BytesIO(content), encoding=options.encoding, **raw)
            frame[times] = seconds[times].map(written, "ignore")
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
    check_width(about.number_columns, options.limits)
    for name, stored in about.readstat_variable_types.items():
        if stored == "float" and frame[name].dtype.kind == "f":  # 5.1, and not 5.0999999
            frame[name] = frame[name].to_numpy(np.float32).astype(str).astype(float)
    table = from_frame(frame)
    for own, name in zip(frame, list(table.cells), strict=True):
        if labels := about.variable_value_labels.get(own):
            _label(table, name, frame[own], labels)
    if partly := [name for name in table.coded if name not in table.categories]:
        table.notes.append(
            f"Only some values of {listing(partly, 8)} have labels, so the codes are read as "
            "numbers. The type category in data.types takes the labels."
        )
    return table


def _label(table: Table, name: str, codes: pd.Series, labels: dict[Any, str]) -> None:
    uses = Counter(labels.values())  # the middle of a scale may be all dots
    own = {c: text if uses[text] == 1 else f"{as_text(c)} {text}" for c, text in labels.items()}
    spelt = {code: as_text(own.get(code) or code) for code in codes.dropna().unique()}
    named = codes.map(spelt).astype("str").fillna("").set_axis(table.cells.index)
    table.coded[name] = table.cells[name], named
    if spelt.keys() <= labels.keys() or table.cells[name].dtype == "str":
        table.cells[name] = named
        table.categories.append(name)
