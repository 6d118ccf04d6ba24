"""Scores of how realistic, how useful and how private synthetic rows are."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from etabli.data.audit.train_test import hash_row_values
from etabli.data.partition import sample_indices
from etabli.data.plan import Plan
from etabli.metrics import inputs
from etabli.metrics.classification import ClassScorer, Ranking
from etabli.metrics.membership import make_membership_scorer
from etabli.metrics.registry import measure
from etabli.metrics.regression import make_regression_scorer
from etabli.metrics.weighted import score_unweighted
from etabli.models.fitted import FittedClassifier
from etabli.settings.sections import ColumnType, Preprocess

MOST_DETECTED_ROWS, MOST_ATTACKED_ROWS = 5_000, 1_000
# The hyperparameters of the boosting model that judges. They are quick to fit, and the same for
# every generator.
JUDGE: dict[str, Any] = {
    "n_estimators": 100,
    "learning_rate": 0.1,
    "validation_fraction": 0,
    "max_bin": 255,
}


@dataclass
class Judge:
    """A scorer of synthetic rows, against the training rows and against held-out real rows."""

    plan: Plan
    train: pd.DataFrame  # what the generator was trained on
    validation: pd.DataFrame  # real rows that it has not seen
    seed: int

    def drawn_from(self, generator: Any) -> pd.DataFrame:
        """Sample from the generator as many synthetic rows as it is judged by."""
        return generator.sample(self.plan.modality.generated_rows(len(self.train)), self.seed)

    def scores(self, synthetic: pd.DataFrame) -> dict[str, float]:
        """Return the detection, copying and membership scores, and the utility if possible.

        The utility needs a target.
        """
        encoder = self._fit_encoder(self.plan.feature_types, self.train)
        names = self.plan.features
        copies = np.isin(hash_row_values(synthetic[names]), hash_row_values(self.train[names]))
        utility = self._measure_utility(synthetic) if self.plan.targets else None
        evidence = inputs.Synthetic(
            self._detect_synthetic_rows(synthetic, encoder), utility, copies
        )
        return measure(evidence) | self._attack_membership(synthetic, encoder)

    def _fit_encoder(self, types: dict[str, ColumnType], rows: pd.DataFrame) -> Any:
        """Fit an encoder of these columns on the rows, with the default preprocessing."""
        return self.plan.modality.encoder(types, Preprocess()).fit(rows)

    def _sample_rows(self, rows: pd.DataFrame, most: int) -> pd.DataFrame:
        """Return a reproducible random sample of at most `most` rows."""
        return rows.iloc[sample_indices(len(rows), most, self.seed)]

    def _detect_synthetic_rows(
        self, synthetic: pd.DataFrame, encoder: Any
    ) -> inputs.RankedCounts | None:
        """Rank synthetic and held-out real rows by a cross-validated classifier of the two.

        Return None if either side has fewer than 3 rows.
        """
        from sklearn.model_selection import StratifiedKFold, cross_val_predict

        from etabli.estimators import BoostingClassifier

        size = min(len(self.validation), len(synthetic), MOST_DETECTED_ROWS)
        if size < 3:
            return None
        matrix = np.vstack(
            [
                encoder.transform(self._sample_rows(rows, size))
                for rows in (self.validation, synthetic)
            ]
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

    def _measure_utility(self, synthetic: pd.DataFrame) -> float:
        """Train boosting on the synthetic rows, and return its F1 or R² on held-out real rows.

        Return 0 if there is nothing to learn from or nothing to score.
        """
        from etabli.estimators import BoostingClassifier, BoostingRegressor

        plan, column = self.plan, self.plan.target
        target = column.name
        train, test = (rows.dropna(subset=target) for rows in (synthetic, self.validation))
        types = {name: type_ for name, type_ in plan.feature_types.items() if name != target}
        if train[target].nunique() < 2 or test.empty or not types:
            return 0.0
        encoder = self._fit_encoder(types, train)
        matrix = encoder.transform(train)
        if not column.classes:
            judge = BoostingRegressor(**JUDGE, random_state=self.seed).fit(matrix, train[target])
            scorer = make_regression_scorer(
                test[target].to_numpy(), judge.predict(encoder.transform(test))
            )
            return score_unweighted(scorer, len(test))["r2"]
        codes, actual = (
            pd.Index(column.classes).get_indexer(rows[target]) for rows in (train, test)
        )
        fitted = BoostingClassifier(**JUDGE, random_state=self.seed).fit(matrix, codes)
        model = FittedClassifier(
            encoder, fitted, seen_classes=fitted.classes_, classes=len(column.classes)
        )
        positive = None if column.positive is None else column.classes.index(column.positive)
        actual = np.where(actual < 0, len(column.classes), actual)
        return score_unweighted(ClassScorer(actual, model.outputs(test), positive, 0.5), len(test))[
            "f1"
        ]

    def _attack_membership(self, synthetic: pd.DataFrame, encoder: Any) -> dict[str, float]:
        """Score a membership attack that uses each row's distance to the nearest synthetic row.

        The attack succeeds if training rows lie nearer than unseen rows do.
        """
        from sklearn.metrics import pairwise_distances_argmin_min

        matrix = encoder.transform(synthetic).astype(float)
        members, unseen = (
            pairwise_distances_argmin_min(
                encoder.transform(self._sample_rows(rows, MOST_ATTACKED_ROWS)).astype(float), matrix
            )[1].round(5)
            for rows in (self.train, self.validation)
        )
        return score_unweighted(make_membership_scorer(members, unseen), len(unseen))
