"""Fitting a model to several targets: all at once, each apart, or each after the earlier ones."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.data.rows import Rows
from etabli.models.catalogue import CHAIN
from etabli.models.encoded_rows import EncodedRows
from etabli.models.factory import kind_of
from etabli.models.fitted import Fitted
from etabli.models.several_targets import FittedToEach, FittedToLabels, FittedToNumbers, Link
from etabli.tasks.supervised.several.targets import Targets
from etabli.tasks.supervised.trainer import SupervisedTrainer


@dataclass(kw_only=True)
class SeveralTrainer(SupervisedTrainer):
    target: Targets

    def fit_rows(self, unfitted: Fitted, rows: Rows, unlabelled: pd.DataFrame) -> Fitted:
        for name in rows.targets.columns[rows.targets.isna().all()]:
            raise EtabliError(f"no row that one of its folds learns from has a {name!r}.")
        model = self.settings.models[self.name]
        able = kind_of(model, self.settings.task).learns_several
        if (
            model.kind == CHAIN
            or able == "no"
            or unfitted.estimator.get_params().get("class_weight")
        ):
            return self._each(unfitted, rows, unlabelled, model.kind == CHAIN)
        if able == "without gaps" and rows.targets.isna().any(axis=None):
            return self._each(unfitted, rows, unlabelled, False)
        return self._together(unfitted, rows)

    def _together(self, unfitted: Fitted, rows: Rows) -> Fitted:
        truth = np.full(rows.targets.shape, np.nan)
        seen = []
        for index, target, known, own in self.target.split(rows):
            truth[known, index] = target.truth(own)
            if target.column.classes:  # numbered without gaps, though a fold may lack one
                classes, truth[known, index] = np.unique(target.truth(own), return_inverse=True)
                seen.append(classes)
        model: Fitted
        if seen:
            widths = [one.width for one in self.target.plan.targets]
            model = FittedToLabels(**vars(unfitted), seen_classes=seen, classes=widths)
        else:
            truth = np.log1p(truth) if (is_log := self.target.each[0].is_log) else truth
            origins, spans = np.nanmean(truth, axis=0), np.nanstd(truth, axis=0)
            spans[spans == 0] = 1
            model = FittedToNumbers(**vars(unfitted), origins=origins, spans=spans, is_log=is_log)
            truth = (truth - origins) / spans
        model.fit(rows, truth)
        return model

    def _each(
        self, unfitted: Fitted, rows: Rows, unlabelled: pd.DataFrame, is_chain: bool
    ) -> Fitted:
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
