"""Fitting a model to several targets: all at once, each separately, or as a chain."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.data.rows import Rows
from etabli.models.catalogue import CHAIN
from etabli.models.encoded_rows import EncodedRows
from etabli.models.factory import resolve_kind
from etabli.models.fitted import Fitted
from etabli.models.several_targets import FittedToEach, FittedToLabels, FittedToNumbers, Link
from etabli.tasks.supervised.several.targets import Targets
from etabli.tasks.supervised.trainer import SupervisedTrainer


@dataclass(kw_only=True)
class SeveralTrainer(SupervisedTrainer):
    """The trainer of a model with several targets."""

    target: Targets

    def fit_rows(self, unfitted: Fitted, rows: Rows, unlabelled: pd.DataFrame) -> Fitted:
        """Fit one estimator for all the targets if the kind can, and otherwise one for each.

        A chain, class weights, or missing values that the kind can't handle also mean one for each.
        Raises an error if a target is missing in all these rows.
        """
        if empty := list(rows.targets.columns[rows.targets.isna().all()]):
            raise EtabliError(
                f"in one of its folds, no training row has a value for {empty[0]!r}. "
                "Label more rows, or remove that target from data.target."
            )
        model = self.settings.models[self.name]
        learns_several = resolve_kind(model, self.settings.task).learns_several
        if (
            model.kind == CHAIN
            or learns_several == "no"
            or unfitted.estimator.get_params().get("class_weight")
        ):
            return self._fit_separately(unfitted, rows, unlabelled, model.kind == CHAIN)
        if learns_several == "without gaps" and rows.targets.isna().any(axis=None):
            return self._fit_separately(unfitted, rows, unlabelled, False)
        return self._fit_jointly(unfitted, rows)

    def _fit_jointly(self, unfitted: Fitted, rows: Rows) -> Fitted:
        """Fit one multi-output estimator on all the targets. Numeric targets are standardised."""
        truth = np.full(rows.targets.shape, np.nan)
        seen = []
        for index, target, known, target_rows in self.target.split(rows):
            truth[known, index] = target.truth(target_rows)
            if target.column.classes:  # Number them consecutively, as a fold may lack a class.
                classes, truth[known, index] = np.unique(
                    target.truth(target_rows), return_inverse=True
                )
                seen.append(classes)
        model: Fitted
        if seen:
            widths = [column.width for column in self.target.plan.targets]
            model = FittedToLabels(**vars(unfitted), seen_classes=seen, classes=widths)
        else:
            truth = np.log1p(truth) if (is_log := self.target.each[0].is_log) else truth
            origins, spans = np.nanmean(truth, axis=0), np.nanstd(truth, axis=0)
            spans[spans == 0] = 1
            model = FittedToNumbers(**vars(unfitted), origins=origins, spans=spans, is_log=is_log)
            truth = (truth - origins) / spans
        model.fit(rows, truth)
        return model

    def _fit_separately(
        self, unfitted: Fitted, rows: Rows, unlabelled: pd.DataFrame, is_chain: bool
    ) -> Fitted:
        """Fit a separate estimator for each target, on the rows where that target is known.

        In a chain, each target's out-of-fold outputs become features for the later targets.
        """
        encoded = EncodedRows.of(unfitted, rows, unlabelled)
        model = FittedToEach(**vars(unfitted), parts=[])
        for index, target, known, _ in self.target.split(rows):
            model.parts.append(encoded.fitted(target.fit, known))
            if is_chain and index + 1 < len(self.target.each):
                outputs = encoded.unseen_outputs(
                    target.fit, model.parts[-1], known, self.settings.seed
                )
                link = Link(outputs.min(), np.ptp(outputs) or 1)
                model.links.append(link)
                encoded = encoded.widened(link.added_to(encoded.matrix, outputs))
        return model
