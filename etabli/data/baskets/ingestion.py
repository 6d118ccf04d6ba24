"""Reading of a file of baskets, in any layout, for training, testing or prediction."""

from pathlib import Path

import pandas as pd

from etabli.core.errors import EtabliError, listing, prefix_errors
from etabli.core.fingerprints import digest
from etabli.data.baskets.layouts import (
    ITEMS,
    Baskets,
    build_baskets_from_lines,
    build_baskets_from_pairs,
    find_layout,
    read_lines,
)
from etabli.data.dataset import Dataset, Source
from etabli.data.schema import find_column, require_column
from etabli.data.tables.columns.conversion import Converter
from etabli.data.tables.description import describe
from etabli.data.tables.ingestion import ingest_table
from etabli.data.tables.later_files import conform
from etabli.data.tables.readers.reader import read_table
from etabli.data.tables.readers.table import Table
from etabli.settings.sections import Data, ReadOptions, Split

HOW = {
    "baskets": "Each line is read as one basket.",
    "pairs": "Each row is read as one item of one basket.",
    "columns": "Each row is read as a basket of column=value items.",
}


def ingest_baskets(path: Path, test_path: Path | None, data: Data, split: Split) -> Dataset:
    """Read a file of baskets and any test file into a dataset.

    The layout is inferred unless the settings give it. In the layout `columns`, the file is read as
    an ordinary table.
    """
    with prefix_errors(path.name):
        layout = data.layout or ("pairs" if data.basket or data.item else None)
        layout = layout or find_layout(read_lines(path, data, []))
    notes = [] if data.layout else [f"{HOW[layout]} To change that, set data.layout."]
    if layout == "columns":
        dataset = ingest_table([path], test_path, data, split, None)
        dataset.source.notes += notes
        return dataset

    with prefix_errors(path.name):
        baskets = _find_pair_columns(path, data) if layout == "pairs" else Baskets()
        table = read_baskets(path, data, baskets)
        stated = data.model_copy(update={"types": data.types | {ITEMS: "text"}})
        converter = Converter(table, data, data.missing_codes)
        schema, _ = describe(converter, stated, split, None)
        rows = pd.DataFrame({name: converter.convert(name, schema) for name in schema.columns})
    schema.modality, schema.details = "baskets", baskets.model_dump()
    test = rows[:0]
    if test_path:
        with prefix_errors(test_path.name):
            test, _ = conform(read_baskets(test_path, data, baskets), schema, list(rows), data)
    sha256 = digest([path, *filter(None, [test_path])])
    source = Source(table=schema, sha256=sha256, test_rows=len(test), notes=notes + table.notes)
    return Dataset(pd.concat([rows, test]), source)


def _find_pair_columns(path: Path, data: Data) -> Baskets:
    """Find the basket and item columns of a file of (basket, item) rows.

    Raises an error if the settings do not name them and there are too many columns to guess.
    """
    names = list(read_table(path, data, [*data.basket, *filter(None, [data.item])]).cells)
    keys = [require_column(name, names, "data.basket") for name in data.basket]
    item = require_column(data.item, names, "data.item") if data.item else None
    rest = [name for name in names if name not in (*keys, item)]
    if (not keys or not item) and len(rest) != (not keys) + (not item):
        raise EtabliError(
            "it is not clear which columns hold the basket and the item. "
            f"Name them in data.basket and data.item. There are: {listing(names)}."
        )
    return Baskets(keys=keys or rest[:1], item=item or rest[-1], columns=names)


def read_baskets(path: Path, options: ReadOptions, baskets: Baskets) -> Table:
    """Read a file as a table with one row for each basket.

    A study that was trained on (basket, item) rows also accepts a later file with one basket a
    line.
    """
    notes: list[str] = []
    lines = read_lines(path, options, notes)
    if baskets.item:
        top = [lines.cells] if isinstance(lines, Table) else [fields for _, fields in lines[:20]]
        if (
            any(find_column(baskets.item, list(row)) for row in top)
            or find_layout(lines) != "baskets"
        ):
            return as_baskets(read_table(path, options, baskets.columns), baskets)
    table = build_baskets_from_lines(lines, options.header)
    table.notes += notes
    return table


def as_baskets(table: Table, baskets: Baskets) -> Table:
    """Convert a table to one row for each basket, grouping (basket, item) rows if it has them."""
    names = list(table.cells)
    if not baskets.item or (ITEMS in names and not find_column(baskets.item, names)):
        return build_baskets_from_lines(table, None)
    if not table.has_header and len(names) == len(baskets.columns):
        table.cells.columns = names = baskets.columns
    keys = [require_column(key, names, "data.basket") for key in baskets.keys]
    return build_baskets_from_pairs(table, keys, require_column(baskets.item, names, "data.item"))
