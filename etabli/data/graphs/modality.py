"""A set of graphs. Once it is read, it is a table with a column of them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted, located
from etabli.data.dataset import Dataset
from etabli.data.graphs.graph_text import SUFFIXES
from etabli.data.graphs.sets import FILE, GRAPH, LABEL, holds_graphs, read_set, table_within
from etabli.data.modality import NewRows, Wanted, only_path
from etabli.data.tables.columns.conversion import Converter
from etabli.data.tables.ingestion import ingest_table, typed_dataset
from etabli.data.tables.modality import TableModality
from etabli.data.tables.origin import Origin
from etabli.data.tables.readers.table import Table, as_text
from etabli.settings.sections import ColumnType, Data, ReadOptions, Split


class GraphSetModality(TableModality):
    @classmethod
    def recognises(cls, path: Path, data: Data) -> bool:
        return holds_graphs(path, data.limits)

    @classmethod
    def read(
        cls,
        paths: list[Path],
        test_path: Path | None,
        data: Data,
        split: Split,
        target_type: ColumnType | None,
    ) -> Dataset:
        if table := table_within(path := only_path(paths, data)):
            test = test_path and (table_within(test_path) or test_path)
            dataset = ingest_table([table], test, data, split, target_type)
            dataset.beside = {}  # they come with their folder
            return dataset

        def read(one: Path) -> Table:
            return read_set(one, data, target_type == "number", is_labelled=True)

        with located(path.name):
            cells = read(path)
        targets = [name for name in data.targets or [LABEL] if name != LABEL or name in cells.cells]
        # A set's other attributes are further targets, which would give this one away.
        others = [name for name in cells.cells if name not in (FILE, GRAPH, *targets)]
        cells.cells = cells.cells.drop(columns=others if set(targets) <= set(cells.cells) else [])
        if others and not targets:
            raise EtabliError(f"data.target: name one of {others[0]} to {others[-1]}.")
        stated = {"target": targets or None, "types": {FILE: "text", GRAPH: "graph"}}
        own = data.model_copy(update=stated)
        origin = Origin(
            Converter(cells, own, own.missing_codes), path.name, [path], read_later=read
        )
        dataset = typed_dataset(origin, test_path, own, split, target_type)
        dataset.schema.modality = "graphs"
        return dataset

    def read_new(self, rows: NewRows, wanted: Wanted, options: ReadOptions) -> Iterable[Table]:
        if isinstance(rows, Path):
            if (
                rows.suffix.lower() in SUFFIXES
                or rows.is_dir()
                or holds_graphs(rows, options.limits)
            ):
                is_number = any(
                    self.schema.columns[one].type == "number" for one in self.schema.targets
                )
                return [read_set(rows, options, is_number, LABEL in wanted.features)]
        elif not isinstance(rows, pd.DataFrame):
            graphs = rows if isinstance(rows, list | tuple | np.ndarray | pd.Series) else [rows]
            rows = pd.DataFrame({GRAPH: list(map(as_text, graphs))})
        return super().read_new(rows, wanted, options)

    @property
    def bookkeeping(self) -> list[str]:
        return [FILE]

    def shown_columns(self, features: list[str]) -> list[str]:
        return [FILE]

    def kept_columns(self, present: list[str], asked: list[str]) -> list[str]:
        return [FILE, *asked] if FILE in present else asked

    @classmethod
    def propose_before_reading(cls, params: dict[str, Any]) -> None:
        params["data"]["target"] = params["data"]["target"] or LABEL

    def headline(self, rows: int) -> str:
        return f"Data: {counted(rows, 'graph')}"
