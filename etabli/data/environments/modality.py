"""A Gymnasium environment, in place of a file."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from etabli.core.errors import located
from etabli.data.dataset import Dataset
from etabli.data.environments.description import Environment
from etabli.data.environments.ingestion import ingest_environment, usual_episodes
from etabli.data.environments.observations import ObservationEncoder
from etabli.data.modality import Modality, NewRows, Wanted, only_path
from etabli.data.tables.later_files import read_new_rows
from etabli.data.tables.readers.table import Table
from etabli.settings.sections import ColumnType, Data, Preprocess, ReadOptions, Split


class EnvironmentModality(Modality):
    usual_task = "reinforcement"

    @cached_property
    def environment(self) -> Environment:
        return Environment.model_validate(self.schema.details)

    @classmethod
    def recognises(cls, path: Path, data: Data) -> bool:
        return data.environment is not None

    @classmethod
    def read(
        cls,
        paths: list[Path],
        test_path: Path | None,
        data: Data,
        split: Split,
        target_type: ColumnType | None,
    ) -> Dataset:
        only_path(paths, data)
        with located("data.environment"):
            return ingest_environment(data, split)

    def read_new(self, rows: NewRows, wanted: Wanted, options: ReadOptions) -> Iterable[Table]:
        """Observations alone: the other columns are no part of a file with no header."""
        columns = {name: self.schema.columns[name] for name in wanted.features}
        schema = self.schema.model_copy(update={"columns": columns})
        return read_new_rows(rows, schema, wanted, options)

    def encoder(self, types: dict[str, ColumnType], preprocess: Preprocess) -> ObservationEncoder:
        return ObservationEncoder(self.environment, preprocess.bins)

    def propose(self, params: dict[str, Any]) -> None:
        environment = self.environment
        params["data"] = {"environment": environment.name, "arguments": {}}
        is_grid = all(environment.observations.whole)
        params["preprocess"] = {} if is_grid else {"bins": Preprocess().bins}
        params["split"] = {"training_seeds": Split().training_seeds} | usual_episodes(environment)

    def split_notes(self, train: int, test: int) -> list[str]:
        return []  # its rows are only seeds

    def headline(self, rows: int) -> str:
        return f"Environment: {self.environment.name}"
