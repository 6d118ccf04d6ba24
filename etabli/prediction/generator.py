"""A model that draws synthetic rows."""

from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from etabli.core.errors import counted
from etabli.core.terminal import say
from etabli.core.threads import one_thread
from etabli.data.tables.columns.writing import format_durations_and_tags
from etabli.models.fitted import FittedGenerator
from etabli.prediction.loaded_model import LoadedModel


class Generator(LoadedModel):
    """A model that draws synthetic rows. `etabli.load` returns it for the task generation."""

    calls = "`model.sample(count)`"

    def sample(self, count: int, seed: int = 0) -> pd.DataFrame:
        """Draw synthetic rows.

        Parameters
        ----------
        count : int
            The number of rows to draw.
        seed : int, default=0
            The same seed gives the same rows.

        Returns
        -------
        DataFrame
            With the training file's columns and types.
        """
        with one_thread():
            rows = cast(FittedGenerator, self._model).sample(count, seed)
        rows = format_durations_and_tags(rows, self.plan.table)
        for name, column in rows.select_dtypes("number").items():
            if (column.dropna() % 1 == 0).all() and column.abs().max() < 2**53:
                rows[name] = column.astype("Int64")
        rows = rows.assign(**dict.fromkeys(self.plan.identifiers, np.arange(1, count + 1)))
        return rows[[name for name in self.plan.table.columns if name in rows]]

    def sample_to(self, count: int, output: Path | None, seed: int) -> None:
        """Draw rows and write them in the data's own form: a table, or a folder of images."""
        if written := self.plan.modality.write(self.sample(count, seed), output):
            noun, path = written
            say(f"Wrote {counted(count, noun)} from {self.name} to {path}.")

    def respond(self, request: Any, params: dict[str, Any]) -> pd.DataFrame:
        """Draw the rows that an MLflow request asks for with `count` and an optional `seed`."""
        arguments = request.iloc[0]
        return self.sample(int(arguments["count"]), int(arguments.get("seed", 0)))
