"""The two sides of a comparison, and the rows that they meet on."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from etabli.core.errors import EtabliError
from etabli.data.learned_rows import LearnedRows
from etabli.data.plan import Plan
from etabli.data.rows import Rows
from etabli.engine.selection import Choice
from etabli.prediction.opening import open_model


@dataclass
class Contender:
    title: str
    predictor: Any  # a Predictor or a Forecaster
    learned: LearnedRows | None  # None where nothing was kept of it

    @classmethod
    def of_study(cls, study: Path, name: str | None, refit: bool, where: str = "") -> Self:
        model = open_model(study, name, refit)
        return cls.of(model, model.stored.title + where)

    @classmethod
    def of(cls, model: Any, title: str) -> Self:
        model.plan.require("compare")
        return cls(
            title, model, None if model.plan.carried_columns else model.stored.learned_hashes()
        )

    @property
    def plan(self) -> Plan:
        plan: Plan = self.predictor.plan
        return plan

    @property
    def key_columns(self) -> list[str]:
        return [*self.learned.columns, *filter(None, [self.plan.group])] if self.learned else []


@dataclass
class Contest:
    """The rows that are scored, with each side's decision rule and its outputs for them."""

    plan: Plan
    rows: Rows
    entries: list[tuple[Choice, np.ndarray]]
    learned_rows: int  # that were left out, as are the unusable ones
    unusable_rows: int = 0
    notes: list[str] = field(default_factory=list)


def no_rows_left(
    a: Contender, b: Contender, source: str, learned: int, notes: list[str]
) -> EtabliError:
    cause = "was learned from by one of them" if learned else "has no target"
    lead = f"no row is left to compare {a.title} and {b.title} on: every row of {source} {cause}."
    return EtabliError(" ".join([lead, *notes, "Give newer labelled rows with --data."]))
