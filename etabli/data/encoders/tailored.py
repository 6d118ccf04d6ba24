"""The encoding that one model asks for, in `models.NAME.encoding`."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from etabli.data.encoders.blocks import Block
from etabli.data.encoders.columns import ColumnEncoder
from etabli.data.encoders.target_means import Answers, LabelMeans, TargetMeans, TextMeans
from etabli.settings.sections import ColumnType, Encoding

FEWEST_LABELS = 6  # of fewer, one-hot says all
UNSEEN = "\0"  # begins the name of a column that holds training rows' out-of-fold values


class TailoredEncoder(ColumnEncoder):
    encoding: Collection[Encoding]

    def fit_on(self, X: pd.DataFrame, answers: Answers) -> pd.DataFrame:
        """Gives the rows back, with what `transform` must use for them and for no others."""
        self._answers = answers
        self.fit(X)
        del self._answers
        unseen: dict[str, Any] = {}
        for name, block in self._of_the_target().items():
            unseen |= {f"{UNSEEN}{name} {n}": one for n, one in enumerate(block.out_of_fold.T)}
            del block.out_of_fold
        return pd.concat([X, pd.DataFrame(unseen, X.index)], axis=1) if unseen else X

    def _of_the_target(self) -> dict[str, TargetMeans]:
        return {name: one for name, one in self.blocks_.items() if isinstance(one, TargetMeans)}

    def _block(self, column: pd.Series, type_: ColumnType) -> Block:
        if "target" in self.encoding and type_ == "text":
            return TextMeans(column, self._answers, self.max_words, super()._block(column, type_))
        if "target" in self.encoding and type_ == "category" and column.nunique() >= FEWEST_LABELS:
            return LabelMeans(column, self._answers, self.max_categories, self.case)
        return super()._block(column, type_)

    def encoded(self, name: str, X: pd.DataFrame) -> Any:
        part = super().encoded(name, X)
        if f"{UNSEEN}{name} 0" in X:
            count = len(self._of_the_target()[name].names)
            unseen = X[[f"{UNSEEN}{name} {n}" for n in range(count)]].to_numpy()
            part[:, -count:] = np.where(np.isnan(unseen), part[:, -count:], unseen)
        return part
