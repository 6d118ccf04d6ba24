"""How real, how useful and how private synthetic rows are."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from etabli.data.audit.train_test import row_identities
from etabli.data.partition import sample_indices
from etabli.data.plan import Plan
from etabli.metrics import inputs
from etabli.metrics.classification import ClassScorer, Ranking
from etabli.metrics.membership import membership_scorer
from etabli.metrics.registry import measure
from etabli.metrics.regression import regression_scorer
from etabli.metrics.weighted import unweighted
from etabli.models.fitted import FittedClassifier
from etabli.settings.sections import ColumnType, Preprocess

MOST_DETECTED_ROWS, MOST_ATTACKED_ROWS = 5_000, 1_000
# The judge is the same for every generator, and quick.
JUDGE: dict[str, Any] = {
    "n_estimators": 100,
    "learning_rate": 0.1,
    "validation_fraction": 0,
    "max_bin": 255,
}


@dataclass
class Judge:
    plan: Plan
    train: pd.DataFrame  # what the generator was trained on
    validation: pd.DataFrame  # real rows that it has not seen
    seed: int

    def drawn_from(self, generator: Any) -> pd.DataFrame:
        return generator.sample(self.plan.modality.generated_rows(len(self.train)), self.seed)

    def scores(self, synthetic: pd.DataFrame) -> dict[str, float]:
        encoder = self._encoder(self.plan.feature_types, self.train)
        names = self.plan.features
        copies = np.isin(row_identities(synthetic[names]), row_identities(self.train[names]))
        utility = self._utility(synthetic) if self.plan.targets else None
        found = inputs.Synthetic(self._detection(synthetic, encoder), utility, copies)
        return measure(found) | self._membership(synthetic, encoder)

    def _encoder(self, types: dict[str, ColumnType], rows: pd.DataFrame) -> Any:
        return self.plan.modality.encoder(types, Preprocess()).fit(rows)

    def _some(self, rows: pd.DataFrame, most: int) -> pd.DataFrame:
        return rows.iloc[sample_indices(len(rows), most, self.seed)]

    def _detection(self, synthetic: pd.DataFrame, encoder: Any) -> inputs.RankedCounts | None:
        """How well boosting tells synthetic rows from held-out real ones, out of fold."""
        from sklearn.model_selection import StratifiedKFold, cross_val_predict

        from etabli.estimators import BoostingClassifier

        size = min(len(self.validation), len(synthetic), MOST_DETECTED_ROWS)
        if size < 3:
            return None
        matrix = np.vstack(
            [encoder.transform(self._some(one, size)) for one in (self.validation, synthetic)]
        )
        is_synthetic, folds = (
            np.repeat([0, 1], size),
            StratifiedKFold(3, shuffle=True, random_state=self.seed),
        )
        judge = BoostingClassifier(**JUDGE, random_state=self.seed)
        probabilities = cross_val_predict(
            judge, matrix, is_synthetic, cv=folds, method="predict_proba"
        )
        return Ranking(is_synthetic == 1, probabilities[:, 1])(np.ones((2 * size, 1)))

    def _utility(self, synthetic: pd.DataFrame) -> float:
        """F1 or R², on real held-out rows, of boosting trained on the synthetic ones."""
        from etabli.estimators import BoostingClassifier, BoostingRegressor

        plan, column = self.plan, self.plan.target
        target = column.name
        train, test = (rows.dropna(subset=target) for rows in (synthetic, self.validation))
        types = {name: type_ for name, type_ in plan.feature_types.items() if name != target}
        if train[target].nunique() < 2 or test.empty or not types:
            return 0.0
        encoder = self._encoder(types, train)
        matrix = encoder.transform(train)
        if not column.classes:
            judge = BoostingRegressor(**JUDGE, random_state=self.seed).fit(matrix, train[target])
            scorer = regression_scorer(
                test[target].to_numpy(), judge.predict(encoder.transform(test))
            )
            return unweighted(scorer, len(test))["r2"]
        codes, actual = (
            pd.Index(column.classes).get_indexer(rows[target]) for rows in (train, test)
        )
        fitted = BoostingClassifier(**JUDGE, random_state=self.seed).fit(matrix, codes)
        model = FittedClassifier(
            encoder, fitted, seen_classes=fitted.classes_, classes=len(column.classes)
        )
        positive = None if column.positive is None else column.classes.index(column.positive)
        actual = np.where(actual < 0, len(column.classes), actual)
        return unweighted(ClassScorer(actual, model.outputs(test), positive, 0.5), len(test))["f1"]

    def _membership(self, synthetic: pd.DataFrame, encoder: Any) -> dict[str, float]:
        """Whether training rows lie nearer to a synthetic row than unseen rows do."""
        from sklearn.metrics import pairwise_distances_argmin_min

        matrix = encoder.transform(synthetic).astype(float)
        members, unseen = (
            pairwise_distances_argmin_min(
                encoder.transform(self._some(rows, MOST_ATTACKED_ROWS)).astype(float), matrix
            )[1].round(5)
            for rows in (self.train, self.validation)
        )
        return unweighted(membership_scorer(members, unseen), len(unseen))
