"""Answering a server's request for recommendations."""

from typing import Any

import pandas as pd

from etabli.core.errors import EtabliError
from etabli.core.quoted_cells import redact_quotes
from etabli.data.row_notes import RowsError
from etabli.data.schema import find_column
from etabli.metrics.inputs import LIST_LENGTH
from etabli.prediction.recommending.reading import divide_rows
from etabli.prediction.recommending.recommender import POPULAR, Recommender
from etabli.prediction.serving import bodies
from etabli.prediction.serving.options import Options
from etabli.prediction.serving.refusals import RequestError, list_faults, locate_error, make_fault
from etabli.prediction.serving.row_answers import MOST_OTHER_COLUMNS, Answer
from etabli.settings.sections import ReadOptions

NO_HISTORY = "The user has no known item, and gets the popular ones."


class ListAnswers:
    """The answers of one recommender."""

    def __init__(self, model: Recommender, options: Options) -> None:
        self.model, self.options, self.roles = model, options, model.catalogue.roles
        model.recommend(users=["a"])  # which indexes the users before the first request

    def answer(self, body: bytes, is_csv: bool, query: dict[str, Any]) -> Answer:
        """Return the lists of the rows' users. A row that names an item adds it to the history."""
        rows, notes = self._read_rows(body, is_csv), list[str]()
        lines = pd.RangeIndex(1, len(rows) + 1)
        try:
            users, history = divide_rows(rows, self.model.plan)
            count = query.get("n", LIST_LENGTH)
            table = self.model.compute_lists(users, history, count, ReadOptions(), notes)
        except RowsError as error:
            raise RequestError(list_faults([error.note], lines, True)) from None
        except EtabliError as error:
            raise RequestError(
                [locate_error(error, lines, self.model.plan.carried_columns)]
            ) from None
        if faults := list_faults(notes, lines, self.options.strict):
            raise RequestError(faults)
        notes = list(map(redact_quotes, notes))
        if self.options.strict and (
            doubts := notes + [NO_HISTORY] * int((table.method == POPULAR).any())
        ):
            raise RequestError(map(make_fault, doubts))
        records: Any = table.to_dict("records")
        lists = [row | {"warnings": [NO_HISTORY] * (row["method"] == POPULAR)} for row in records]
        return Answer(lists, notes, rows)

    def _read_rows(self, body: bytes, is_csv: bool) -> pd.DataFrame:
        """Return the rows of a request. Refuse those with no user, and values that are nested."""
        if is_csv:
            bodies.check_count(len(rows := bodies.parse_csv(body)), self.options.max_rows)
        else:
            given = bodies.parse_json(body, ["rows"]).get("rows")
            given = bodies.check_rows(given, "rows", self.options.max_rows)
            rows = bodies.to_frame(given, len(self.model.plan.table.columns) + MOST_OTHER_COLUMNS)
        name = find_column(self.roles.user, list(rows))
        faults = [
            make_fault("The user must be a text or a number.", row, self.roles.user)
            for row, user in enumerate(rows[name] if name else [None] * len(rows))
            if isinstance(user, list | dict) or pd.isna(user) or not str(user).strip()
        ]
        faults += [
            make_fault("The value must be a text or a number.", row, column)
            for column in self.model.plan.carried_columns[1:]
            if (name := find_column(column, list(rows)))
            for row, value in enumerate(rows[name])
            if isinstance(value, list | dict)
        ]
        if faults:
            raise RequestError(faults)
        return rows
