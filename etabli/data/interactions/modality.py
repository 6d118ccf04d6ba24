"""The modality of a table that has one row for each interaction of a user with an item."""

from pathlib import Path
from typing import Any

from etabli.core.errors import EtabliError, counted
from etabli.data.dataset import Dataset
from etabli.data.schema import require_column
from etabli.data.tables.columns.labels import tidy_ids
from etabli.data.tables.ingestion import apply_where, build_typed_dataset
from etabli.data.tables.modality import TableModality
from etabli.data.tables.origin import read_origin
from etabli.settings.sections import ColumnType, Data, Split


class InteractionModality(TableModality):
    """A table of interactions. The item is its target, so that training never sees a test item."""

    has_columns = False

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
        """Read the table with its ids as text, and leave out the rows that lack one."""
        roles = {"data.user": str(data.user), "data.item": str(data.item)}
        data = data.model_copy(update={"types": data.types | dict.fromkeys(roles.values(), "text")})
        # Knowing these names helps to find the header of a file that holds nothing but text.
        named = data if data.query else data.model_copy(update={"target": list(roles.values())})
        origin = read_origin(paths, named, None)
        columns = [*origin.converter.table.cells, *data.derive]
        user, item = (require_column(name, columns, key) for key, name in roles.items())
        if user == item:
            raise EtabliError(f"data.item: {item!r} is the user too. Name another column.")
        dataset = apply_where(build_typed_dataset(origin, None, data, split, None), data)
        rows, dataset.read_rows, dataset.suggested = dataset.rows, len(dataset.rows), {}
        for name in (user, item):
            rows[name] = tidy_ids(rows[name])
            if (is_absent := rows[name].isna()).all():
                raise EtabliError(f"{name!r} is missing in every row. Name another column.")
            if is_absent.any():
                dataset.source.notes.append(
                    f"Left out {counted(int(is_absent.sum()), 'row')} with no {name}, first on "
                    f"line {rows.index[is_absent][0]}."
                )
                rows = rows[~is_absent]
        dataset.rows = rows
        dataset.schema.modality, dataset.schema.targets = "interactions", [item]
        return dataset

    def carried_columns(self, features: list[str]) -> list[str]:
        """Return the user, any time and weight, and the item, which every model carries."""
        return [*features, *self.schema.targets]

    def propose(self, params: dict[str, Any]) -> None:
        """Write no target into `params`, since data.item names it."""
        params["data"]["target"] = None

    def headline(self, rows: int) -> str:
        """Return the line about the data that `etabli init` prints."""
        return f"Data: {counted(rows, 'interaction')}"
