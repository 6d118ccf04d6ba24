"""The modality for a Gymnasium environment, which takes the place of a data file."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from etabli.core.errors import prefix_errors
from etabli.data.dataset import Dataset
from etabli.data.environments.description import Environment
from etabli.data.environments.ingestion import choose_episode_counts, ingest_environment
from etabli.data.environments.observations import ObservationEncoder
from etabli.data.modality import Modality, NewRows, Wanted, require_single_path
from etabli.data.tables.later_files import read_new_rows
from etabli.data.tables.readers.table import Table
from etabli.settings.sections import ColumnType, Data, Preprocess, ReadOptions, Split


class EnvironmentModality(Modality):
    """The modality of reinforcement learning. Its rows are the episodes of an environment."""

    usual_task = "reinforcement"

    @cached_property
    def environment(self) -> Environment:
        """Return the description of the environment that the schema holds."""
        return Environment.model_validate(self.schema.details)

    @classmethod
    def recognises(cls, path: Path, data: Data) -> bool:
        """Return whether data.environment is set."""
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
        """Create the environment and return its episodes as a dataset."""
        require_single_path(paths, data)
        with prefix_errors("data.environment"):
            return ingest_environment(data, split)

    def read_new(self, rows: NewRows, wanted: Wanted, options: ReadOptions) -> Iterable[Table]:
        """Read new observations. A file with no header must have only the observation columns."""
        columns = {name: self.schema.columns[name] for name in wanted.features}
        schema = self.schema.model_copy(update={"columns": columns})
        return read_new_rows(rows, schema, wanted, options)

    def encoder(self, types: dict[str, ColumnType], preprocess: Preprocess) -> ObservationEncoder:
        """Return an unfitted encoder of observations."""
        return ObservationEncoder(self.environment, preprocess.bins)

    def propose(self, params: dict[str, Any]) -> None:
        """Replace the data, preprocess and split sections of `params` to suit the environment."""
        environment = self.environment
        params["data"] = {"environment": environment.name, "arguments": {}}
        is_discrete = all(environment.observations.whole)
        params["preprocess"] = {} if is_discrete else {"bins": Preprocess().bins}
        params["split"] = {"training_seeds": Split().training_seeds} | choose_episode_counts(
            environment
        )

    def split_notes(self, train: int, test: int) -> list[str]:
        """Return no notes on the split."""
        return []  # The rows are only seeds, so their counts would say nothing.

    def headline(self, rows: int) -> str:
        """Return a line that names the environment."""
        return f"Environment: {self.environment.name}"
