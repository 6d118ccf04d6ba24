"""The two models of a comparison, and the rows that they are compared on."""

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
    """One of the two models of a comparison."""

    title: str
    predictor: Any  # a Predictor or a Forecaster
    learned: LearnedRows | None  # the hashes of its training rows, or None if none were kept

    @classmethod
    def of_study(cls, study: Path, name: str | None, refit: bool, where: str = "") -> Self:
        """Open a study's model as a contender. `where` is appended to its title."""
        model = open_model(study, name, refit)
        return cls.of(model, model.stored.title + where)

    @classmethod
    def of(cls, model: Any, title: str) -> Self:
        """Wrap a loaded model as a contender. Refuse it if its task does not support comparison."""
        model.plan.require("compare")
        return cls(
            title, model, None if model.plan.carried_columns else model.stored.learned_hashes()
        )

    @property
    def plan(self) -> Plan:
        """The plan of the model."""
        plan: Plan = self.predictor.plan
        return plan

    @property
    def key_columns(self) -> list[str]:
        """The columns that are needed to recognise its training rows and their groups."""
        return [*self.learned.columns, *filter(None, [self.plan.group])] if self.learned else []


@dataclass
class Contest:
    """The rows that are scored, with each side's decision rule and its outputs for them."""

    plan: Plan
    rows: Rows
    entries: list[tuple[Choice, np.ndarray]]
    learned_rows: int  # the number of rows left out because a model was trained on them
    unusable_rows: int = 0  # the number left out for their target, their weight or data.where
    notes: list[str] = field(default_factory=list)


def make_no_rows_error(
    a: Contender, b: Contender, source: str, learned: int, notes: list[str]
) -> EtabliError:
    """Return the error to raise when no row remains to compare the models on."""
    cause = "was used to train one of them" if learned else "has no target"
    lead = f"no row is left to compare {a.title} and {b.title} on: every row of {source} {cause}."
    return EtabliError(" ".join([lead, *notes, "Give newer labelled rows with --data."]))
