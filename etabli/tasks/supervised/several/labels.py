"""Predicting several labels: the classes of several columns, or the tags of one."""

from contextlib import suppress
from typing import Any

import numpy as np

from etabli.core.errors import EtabliError, counted, listing
from etabli.data.plan import Plan, TargetColumn
from etabli.data.tables.columns.labels import find_class, yes_among
from etabli.data.tag_targets import ANSWERS, each_tag, other_tags, tags_in
from etabli.engine.preparation import Preparation
from etabli.engine.selection import Choice
from etabli.metrics import inputs
from etabli.settings.sections import Settings
from etabli.tasks.supervised.classification import Classification
from etabli.tasks.supervised.several.base import Several
from etabli.tasks.supervised.several.names import side_by_side


class SeveralLabels(Several, Classification):
    ranked_by = (inputs.LabelCounts, *Classification.ranked_by)
    headline_metrics = ("macro_f1", "micro_f1", "hamming_loss", "subset_accuracy", "roc_auc")
    headline_of_each = ("f1", "precision", "recall", "roc_auc")
    usual_threshold = "f1"  # at 0.5, a rare label is hardly ever given

    def ranking_metric(self, settings: Settings, plan: Plan) -> str:
        return settings.validation.metric or "macro_f1"

    def settle_targets(self, preparation: Preparation) -> None:
        plan, stated = preparation.plan, preparation.settings.data.positive
        if plan.table.tags:
            _settle_tags(preparation)
        super().settle_targets(preparation)
        if stated is not None:
            find_class(stated, [c for one in plan.targets for c in one.classes], "data.positive")
        usual = ("prediction", "prediction_set")
        names = [
            dict.fromkeys([*usual, *(f"probability_{label}" for label in one.classes)])
            for one in plan.targets
        ]
        side_by_side(plan, names)  # which refuses two of one name

    def positive_class(self, preparation: Preparation, target: TargetColumn) -> str | None:
        """A label is present or absent, so its yes is positive however common it is."""
        with suppress(EtabliError):  # it may be another target's
            if (stated := preparation.settings.data.positive) is not None:
                return find_class(stated, target.classes, "data.positive")
        return yes_among(target.classes)

    def answers(self, plan: Plan, choice: Choice, outputs: np.ndarray) -> dict[str, Any]:
        columns = super().answers(plan, choice, outputs)
        if not plan.table.tags:
            return columns
        tags = np.array([one.name for one in plan.targets], object)
        ticks = np.column_stack([columns[f"prediction_{tag}"] for tag in tags]) == 1
        listed = np.array([plan.table.tags.join(tags[own]) for own in ticks], object)
        return {"prediction": listed} | columns


def _settle_tags(preparation: Preparation) -> None:
    """The targets are the tags that some training rows have, and some lack."""
    plan, train, notes = preparation.plan, preparation.train, preparation.notes
    schema, (column,) = plan.table, plan.table.targets
    if preparation.settings.data.positive is not None:
        raise EtabliError("data.positive: with tags, having the tag is positive. Remove it.")
    plan.targets = [TargetColumn(name=tag) for tag in tags_in(train, schema)]
    varies = (plan.targets_in(train) == ANSWERS[0]).any()
    plan.targets = [one for one in plan.targets if varies[one.name]]
    if not plan.has_several_targets:
        raise EtabliError(f"data.tags: fewer than two labels of {column!r} vary in training.")
    if others := other_tags(preparation.dataset.rows, schema, [one.name for one in plan.targets]):
        notes.append(
            "Left out of every answer and score, since all training rows or none have them: "
            f"the tags {listing(map(repr, others), 8)}."
        )
    if bare := len(train) - each_tag(train, schema).index.nunique():
        notes.append(
            f"A blank {column}, as in {counted(bare, 'training row')}, means that no tag applies. "
            "For a row that nobody has tagged yet, write ? instead."
        )
