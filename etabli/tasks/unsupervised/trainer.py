"""The training of one model on the features alone."""

from abc import abstractmethod
from collections.abc import Sized
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from etabli.data.matrices import to_dense
from etabli.data.partition import sample_indices
from etabli.data.rows import Rows
from etabli.engine.encoded_trainer import EncodedTrainer
from etabli.engine.scoring import Arguments, build_study_scorer, keep_only_metric
from etabli.engine.trained import Arrays
from etabli.metrics.weighted import score_unweighted
from etabli.models.fitted import Fitted

MOST_MAPPED_ROWS = 2_000


class UnsupervisedTrainer(EncodedTrainer):
    """A trainer that uses no target, and saves each held-out row's scores as `<part>_<metric>`."""

    fitted: ClassVar[type[Fitted]]

    def fit_rows(self, unfitted: Fitted, rows: Rows, unlabelled: pd.DataFrame) -> Fitted:
        """Wrap the encoder and the estimator in the task's model class, and fit it on the rows."""
        model = self.fitted(unfitted.encoder, unfitted.estimator, unfitted.needs_dense)
        model.fit(rows)
        return model

    @abstractmethod
    def row_scores(self, model: Fitted, matrix: Any, outputs: np.ndarray) -> Arrays:
        """Return each row's value of the metrics that need no labels."""
        ...

    def predict(self, model: Fitted, features: pd.DataFrame, part: str) -> Arrays:
        """Return the model's outputs under the key `part`, and the row scores beside them."""
        outputs = model.outputs(features)
        scores = self.row_scores(model, model.encode(features), outputs)
        return {part: outputs} | {f"{part}_{name}": values for name, values in scores.items()}

    def score(self, model: Fitted, rows: Rows) -> float:
        """Return the validation metric on these rows, for a trial of the hyperparameter search."""
        if self.metric in self.settings.evaluate.metrics:
            return self.own_score(model, rows, model.outputs(rows.features).astype(int))
        return float(
            np.nanmean(self.predict(model, rows.features, "search")[f"search_{self.metric}"])
        )

    def own_score(self, model: Fitted, rows: Rows, predicted: np.ndarray) -> float:
        """Call the user's ranking metric with the encoded rows and these predictions."""
        given = Arguments(to_dense(model.encode(rows.features)), predicted)
        asked = keep_only_metric(self.metric, self.settings.evaluate)
        scorer = build_study_scorer(lambda _: {}, lambda _: given, None, asked)
        return score_unweighted(scorer, len(rows))[str(self.metric)]

    def plane(self, model: Fitted) -> Arrays:
        """Project the rows that a map shows onto the training rows' two principal components."""
        from sklearn.decomposition import PCA

        train, test = (
            model.encoder.transform(rows.iloc[sample_map_rows(rows, self.settings.seed)])
            for rows in (self.training.rows.features, self.test)
        )
        if min(train.shape) <= 2:
            flat = map(to_dense, (train, test))
            points = [np.pad(matrix, [(0, 0), (0, 1)])[:, :2] for matrix in flat]
        else:
            points = list(map(PCA(2, random_state=0).fit(train).transform, (train, test)))
        return {"train_plane": points[0], "test_plane": points[1]}


def sample_map_rows(rows: Sized, seed: int) -> np.ndarray:
    """Return the indices of the reproducible sample of rows that a map shows."""
    return sample_indices(len(rows), MOST_MAPPED_ROWS, seed)
