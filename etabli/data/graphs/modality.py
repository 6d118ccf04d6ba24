"""The modality of a set of graphs, which is read as a table with one column of graphs."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted, prefix_errors
from etabli.data.dataset import Dataset
from etabli.data.graphs.graph_text import SUFFIXES
from etabli.data.graphs.sets import FILE, GRAPH, LABEL, find_table_within, holds_graphs, read_set
from etabli.data.modality import NewRows, Wanted, require_single_path
from etabli.data.tables.columns.conversion import Converter
from etabli.data.tables.ingestion import build_typed_dataset, ingest_table
from etabli.data.tables.modality import TableModality
from etabli.data.tables.origin import Origin
from etabli.data.tables.readers.table import Table, as_text
from etabli.settings.sections import ColumnType, Data, ReadOptions, Split


class GraphSetModality(TableModality):
    """A folder or an archive of graph files, or a data set in the TU format."""

    @classmethod
    def recognises(cls, path: Path, data: Data) -> bool:
        """Return whether the path is a folder or an archive of graphs."""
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
        """Read the graphs, one per row. If the folder holds a table, read that table instead."""
        if table := find_table_within(path := require_single_path(paths, data)):
            test = test_path and (find_table_within(test_path) or test_path)
            dataset = ingest_table([table], test, data, split, target_type)
            dataset.beside = {}  # the graph files are copied with their folder
            return dataset

        def read(set_path: Path) -> Table:
            """Read one set of graphs, with its labels."""
            return read_set(set_path, data, target_type == "number", is_labelled=True)

        with prefix_errors(path.name):
            cells = read(path)
        targets = [name for name in data.targets or [LABEL] if name != LABEL or name in cells.cells]
        # A set's other graph attributes are alternative targets, so using them would be leakage.
        others = [name for name in cells.cells if name not in (FILE, GRAPH, *targets)]
        cells.cells = cells.cells.drop(columns=others if set(targets) <= set(cells.cells) else [])
        if others and not targets:
            raise EtabliError(
                "data.target: these graphs have attributes but no labels. Name the attribute to "
                f"predict, from {others[0]} to {others[-1]}."
            )
        overrides = {"target": targets or None, "types": {FILE: "text", GRAPH: "graph"}}
        graph_data = data.model_copy(update=overrides)
        origin = Origin(
            Converter(cells, graph_data, graph_data.missing_codes),
            path.name,
            [path],
            read_later=read,
        )
        dataset = build_typed_dataset(origin, test_path, graph_data, split, target_type)
        dataset.schema.modality = "graphs"
        return dataset

    def read_new(self, rows: NewRows, wanted: Wanted, options: ReadOptions) -> Iterable[Table]:
        """Read new graphs from a graph file, a folder, an archive, Python objects or a table."""
        if isinstance(rows, Path):
            if (
                rows.suffix.lower() in SUFFIXES
                or rows.is_dir()
                or holds_graphs(rows, options.limits)
            ):
                is_number = any(
                    self.schema.columns[target].type == "number" for target in self.schema.targets
                )
                return [read_set(rows, options, is_number, LABEL in wanted.features)]
        elif not isinstance(rows, pd.DataFrame):
            graphs = rows if isinstance(rows, list | tuple | np.ndarray | pd.Series) else [rows]
            rows = pd.DataFrame({GRAPH: list(map(as_text, graphs))})
        return super().read_new(rows, wanted, options)

    @property
    def bookkeeping(self) -> list[str]:
        """Return the column of file names, which is never a feature."""
        return [FILE]

    def shown_columns(self, features: list[str]) -> list[str]:
        """Return the column of file names, by which a person recognises a graph."""
        return [FILE]

    def kept_columns(self, present: list[str], asked: list[str]) -> list[str]:
        """Return the columns to copy beside predictions: the file name, if any, then `asked`."""
        return [FILE, *asked] if FILE in present else asked

    @classmethod
    def propose_before_reading(cls, params: dict[str, Any]) -> None:
        """Set data.target in `params` to the graphs' label, unless a target is named."""
        params["data"]["target"] = params["data"]["target"] or LABEL

    def headline(self, rows: int) -> str:
        """Return the line about the data that `etabli init` prints."""
        return f"Data: {counted(rows, 'graph')}"
