"""Predicting several labels: the classes of several columns, or the tags of one."""

from contextlib import suppress
from typing import Any

import numpy as np

from etabli.core.errors import EtabliError, counted, listing
from etabli.data.plan import Plan, TargetColumn
from etabli.data.tables.columns.labels import find_class, find_yes_class
from etabli.data.tag_targets import ANSWERS, explode_tags, find_other_tags, list_target_tags
from etabli.engine.preparation import Preparation
from etabli.engine.selection import Choice
from etabli.metrics import inputs
from etabli.settings.sections import Settings
from etabli.tasks.supervised.classification import Classification
from etabli.tasks.supervised.several.base import Several
from etabli.tasks.supervised.several.names import merge_target_columns


class SeveralLabels(Several, Classification):
    """The task of multi-label classification, or of predicting several columns of classes."""

    ranked_by = (inputs.LabelCounts, *Classification.ranked_by)
    headline_metrics = ("macro_f1", "micro_f1", "hamming_loss", "subset_accuracy", "roc_auc")
    headline_of_each = ("f1", "precision", "recall", "roc_auc")
    usual_threshold = "f1"  # At 0.5, a rare label would hardly ever be predicted.

    def ranking_metric(self, settings: Settings, plan: Plan) -> str:
        """Return validation.metric, or else macro_f1."""
        return settings.validation.metric or "macro_f1"

    def settle_targets(self, preparation: Preparation) -> None:
        """Turn tags into targets, if there are tags, and set each target's classes.

        Raises an error if no target has the class in data.positive, or if two prediction columns
        would have the same name.
        """
        plan, stated = preparation.plan, preparation.settings.data.positive
        if plan.table.tags:
            _choose_tag_targets(preparation)
        super().settle_targets(preparation)
        if stated is not None:
            find_class(
                stated,
                [label for target in plan.targets for label in target.classes],
                "data.positive",
            )
        fixed_names = ("prediction", "prediction_set")
        names = [
            dict.fromkeys([*fixed_names, *(f"probability_{label}" for label in target.classes)])
            for target in plan.targets
        ]
        merge_target_columns(plan, names)  # This raises an error if two columns would share a name.

    def positive_class(self, preparation: Preparation, target: TargetColumn) -> str | None:
        """Return the class in data.positive if this target has it, else its yes class, else None.

        A label is either present or absent, so its yes is positive however common it is.
        """
        with suppress(EtabliError):  # The stated class may belong to another target.
            if (stated := preparation.settings.data.positive) is not None:
                return find_class(stated, target.classes, "data.positive")
        return find_yes_class(target.classes)

    def answers(self, plan: Plan, choice: Choice, outputs: np.ndarray) -> dict[str, Any]:
        """Return every target's prediction columns and, for tags, a column that lists the tags."""
        columns = super().answers(plan, choice, outputs)
        if not plan.table.tags:
            return columns
        tags = np.array([target.name for target in plan.targets], object)
        has_tag = np.column_stack([columns[f"prediction_{tag}"] for tag in tags]) == 1
        listed = np.array(
            [plan.table.tags.join(tags[row_has_tag]) for row_has_tag in has_tag], object
        )
        return {"prediction": listed} | columns


def _choose_tag_targets(preparation: Preparation) -> None:
    """Set the plan's targets to the tags that some training rows have and some lack.

    Adds notes about the tags that are left out and about blank cells. Raises an error if
    data.positive is set, or if fewer than two tags vary.
    """
    plan, train, notes = preparation.plan, preparation.train, preparation.notes
    schema, (column,) = plan.table, plan.table.targets
    if preparation.settings.data.positive is not None:
        raise EtabliError("data.positive: with tags, having the tag is positive. Remove it.")
    plan.targets = [TargetColumn(name=tag) for tag in list_target_tags(train, schema)]
    varies = (plan.targets_in(train) == ANSWERS[0]).any()
    plan.targets = [target for target in plan.targets if varies[target.name]]
    if not plan.has_several_targets:
        raise EtabliError(
            f"data.tags: fewer than two labels of {column!r} vary in training, so there are not "
            "several targets to predict. Check the separator in data.tags, or remove it."
        )
    if others := find_other_tags(
        preparation.dataset.rows, schema, [target.name for target in plan.targets]
    ):
        notes.append(
            "Left out of every prediction and score, since all training rows or none have them: "
            f"the tags {listing(map(repr, others), 8)}."
        )
    if untagged_count := len(train) - explode_tags(train, schema).index.nunique():
        notes.append(
            f"A blank {column}, as in {counted(untagged_count, 'training row')}, means that no "
            "tag applies. For a row that nobody has tagged yet, write ? instead."
        )
