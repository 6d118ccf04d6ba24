"""The log of the rows that a server has answered, which `etabli monitor` can read."""

import json
import os
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from etabli.core.files import to_json_types
from etabli.prediction.serving.bodies import Row

PREFIX = "served_"


def append_rows(
    file: Path, rows: list[Row] | pd.DataFrame, predictions: list[Row], version: str
) -> None:
    """Append a line of JSON for each row, with the time, the model's version and its prediction.

    A new file can be read by its owner alone.
    """
    records: Any = rows.to_dict("records") if isinstance(rows, pd.DataFrame) else rows
    now = datetime.now(UTC).isoformat(timespec="seconds")
    lines = []
    for number, row in enumerate(records):
        facts = {"at": now, "version": version}
        if len(predictions) == len(records) and "prediction" in predictions[number]:
            facts["prediction"] = predictions[number]["prediction"]
        line = row | {PREFIX + key: value for key, value in facts.items()}
        lines.append(json.dumps(to_json_types(line), default=str) + "\n")
    with open(file, "a", encoding="ascii", opener=partial(os.open, mode=0o600)) as log:
        log.write("".join(lines))
