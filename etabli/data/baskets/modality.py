"""The modality for baskets of items. Only the task `rules` uses it."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from etabli.core.errors import EtabliError
from etabli.data.baskets.ingestion import as_baskets, ingest_baskets, read_baskets
from etabli.data.baskets.layouts import ITEMS, Baskets
from etabli.data.dataset import Dataset
from etabli.data.modality import Modality, NewRows, Wanted
from etabli.data.tables.ingestion import ingest_table
from etabli.data.tables.readers.table import Table, from_frame
from etabli.settings.sections import ColumnType, Data, Preprocess, ReadOptions, Split


class BasketModality(Modality):
    """Data in which each row is a basket of items."""

    @cached_property
    def baskets(self) -> Baskets:
        """Return the basket and item columns that were found in the training file."""
        return Baskets.model_validate(self.schema.details)

    @classmethod
    def recognises(cls, path: Path, data: Data) -> bool:
        """Return False, since the task chooses this modality and the file does not."""
        return False

    @classmethod
    def read(
        cls,
        paths: list[Path],
        test_path: Path | None,
        data: Data,
        split: Split,
        target_type: ColumnType | None,
    ) -> Dataset:
        """Read one file of baskets. Several files or a query need the layout `columns`.

        In that layout, the data is read as an ordinary table.
        """
        if len(paths) == 1 and not data.query:
            return ingest_baskets(paths[0], test_path, data, split)
        if data.layout != "columns":
            raise EtabliError(
                "data.layout: association rules can read several files or a query only as a "
                "table. Set data.layout to columns, or give one file."
            )
        return ingest_table(paths, test_path, data, split, None)

    def read_new(self, rows: NewRows, wanted: Wanted, options: ReadOptions) -> Iterable[Table]:
        """Read a file, a DataFrame or an array as one table with a row for each basket."""
        if isinstance(rows, Path):
            return [read_baskets(rows, options, self.baskets)]
        return [as_baskets(from_frame(pd.DataFrame(rows)), self.baskets)]

    def encoder(self, types: dict[str, ColumnType], preprocess: Preprocess) -> Any:
        """Return an unfitted encoder of baskets."""
        from etabli.data.baskets.encoder import ItemEncoder

        return ItemEncoder(types, holds_baskets=True, case=self.schema.case)

    @property
    def bookkeeping(self) -> list[str]:
        """Return every column but the items, since those are never features."""
        return [name for name in self.schema.columns if name != ITEMS]

    def kept_columns(self, present: list[str], asked: list[str]) -> list[str]:
        """Return the columns to copy beside the predictions: the basket's keys, then `asked`."""
        return [key for key in self.baskets.keys if key in present] + asked

    def propose(self, params: dict[str, Any]) -> None:
        """Write the layout, and any basket and item columns, into `params`."""
        if item := self.baskets.item:
            params["data"] |= {"layout": "pairs", "basket": self.baskets.keys, "item": item}
        else:
            params["data"]["layout"] = "baskets"
