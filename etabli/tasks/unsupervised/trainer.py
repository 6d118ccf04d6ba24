"""Fitting a model to the features alone."""

from abc import abstractmethod
from collections.abc import Sized
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from etabli.data.matrices import dense
from etabli.data.partition import sample_indices
from etabli.data.rows import Rows
from etabli.engine.encoded_trainer import EncodedTrainer
from etabli.engine.scoring import Arguments, only, study_scorer
from etabli.engine.trained import Arrays
from etabli.metrics.weighted import unweighted
from etabli.models.fitted import Fitted

MOST_MAPPED_ROWS = 2_000


class UnsupervisedTrainer(EncodedTrainer):
    """It also saves each held-out row's own scores, as `<part>_<metric>`."""

    fitted: ClassVar[type[Fitted]]

    def fit_rows(self, unfitted: Fitted, rows: Rows, unlabelled: pd.DataFrame) -> Fitted:
        model = self.fitted(unfitted.encoder, unfitted.estimator, unfitted.needs_dense)
        model.fit(rows)
        return model

    @abstractmethod
    def row_scores(self, model: Fitted, matrix: Any, outputs: np.ndarray) -> Arrays: ...

    def predict(self, model: Fitted, features: pd.DataFrame, part: str) -> Arrays:
        outputs = model.outputs(features)
        scores = self.row_scores(model, model.encode(features), outputs)
        return {part: outputs} | {f"{part}_{name}": values for name, values in scores.items()}

    def score(self, model: Fitted, rows: Rows) -> float:
        if self.metric in self.settings.evaluate.metrics:
            return self.own_score(model, rows, model.outputs(rows.features).astype(int))
        return float(
            np.nanmean(self.predict(model, rows.features, "search")[f"search_{self.metric}"])
        )

    def own_score(self, model: Fitted, rows: Rows, predicted: np.ndarray) -> float:
        """Call the user's ranking metric with the encoded rows and these predictions."""
        given = Arguments(dense(model.encode(rows.features)), predicted)
        asked = only(self.metric, self.settings.evaluate)
        scorer = study_scorer(lambda _: {}, lambda _: given, None, asked)
        return unweighted(scorer, len(rows))[str(self.metric)]

    def plane(self, model: Fitted) -> Arrays:
        """Where the mapped rows lie on the training rows' first two principal components."""
        from sklearn.decomposition import PCA

        train, test = (
            model.encoder.transform(rows.iloc[mapped(rows, self.settings.seed)])
            for rows in (self.training.rows.features, self.test)
        )
        if min(train.shape) <= 2:
            flat = map(dense, (train, test))
            points = [np.pad(one, [(0, 0), (0, 1)])[:, :2] for one in flat]
        else:
            points = list(map(PCA(2, random_state=0).fit(train).transform, (train, test)))
        return {"train_plane": points[0], "test_plane": points[1]}


def mapped(rows: Sized, seed: int) -> np.ndarray:
    """The indices of the rows that a map shows."""
    return sample_indices(len(rows), MOST_MAPPED_ROWS, seed)
