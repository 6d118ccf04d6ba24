"""The encoding that one model asks for, in `models.NAME.encoding`."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from etabli.data.encoders.blocks import Block
from etabli.data.encoders.columns import ColumnEncoder
from etabli.data.encoders.target_means import Answers, LabelMeans, TargetMeans, TextMeans
from etabli.data.stored_table import AnyRows, StoredTable
from etabli.settings.sections import ColumnType, Encoding

FEWEST_LABELS = 6  # With fewer categories, target encoding adds nothing to one-hot encoding.
UNSEEN = "\0"  # The prefix of the columns that hold the training rows' out-of-fold values.


class TailoredEncoder(ColumnEncoder):
    """A column encoder that can also target-encode category and text columns."""

    encoding: Collection[Encoding]

    def fit_on(self, X: AnyRows, answers: Answers) -> AnyRows:
        """Fit the encoder, and return `X` with extra columns of out-of-fold target encodings.

        `transform` uses those values for these training rows only, which prevents target leakage.
        """
        self._answers = answers
        self.fit(X)
        del self._answers
        out_of_fold: dict[str, Any] = {}
        for name, block in self._get_target_blocks().items():
            out_of_fold |= {
                f"{UNSEEN}{name} {index}": values
                for index, values in enumerate(block.out_of_fold.T)
            }
            del block.out_of_fold
        if isinstance(X, StoredTable):
            return X.assign(**out_of_fold)
        return pd.concat([X, pd.DataFrame(out_of_fold, X.index)], axis=1) if out_of_fold else X

    def _get_target_blocks(self) -> dict[str, TargetMeans]:
        """Return the blocks that use target encoding, by column."""
        return {
            name: block for name, block in self.blocks_.items() if isinstance(block, TargetMeans)
        }

    def _block(self, column: pd.Series, type_: ColumnType) -> Block:
        """Fit a target-encoding block if it is requested and suitable, or else the usual one."""
        if "target" in self.encoding and type_ == "text":
            return TextMeans(column, self._answers, self.max_words, super()._block(column, type_))
        if "target" in self.encoding and type_ == "category" and column.nunique() >= FEWEST_LABELS:
            return LabelMeans(column, self._answers, self.max_categories, self.case)
        return super()._block(column, type_)

    def encoded(self, name: str, X: pd.DataFrame) -> Any:
        """Encode one column, using the out-of-fold target encodings if `X` carries them."""
        part = super().encoded(name, X)
        if f"{UNSEEN}{name} 0" in X:
            count = len(self._get_target_blocks()[name].names)
            out_of_fold = X[[f"{UNSEEN}{name} {index}" for index in range(count)]].to_numpy()
            part[:, -count:] = np.where(np.isnan(out_of_fold), part[:, -count:], out_of_fold)
        return part
