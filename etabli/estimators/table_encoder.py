"""A transformer that turns a raw DataFrame into a matrix, as a study would."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from etabli.core import layout
from etabli.core.errors import EtabliError
from etabli.data.encoders.base import Encoder, Feature
from etabli.data.encoders.columns import USUAL, ColumnEncoder
from etabli.data.ranges import measure_ranges
from etabli.data.tables.columns.conversion import Converter
from etabli.data.tables.description import describe
from etabli.data.tables.later_files import conform
from etabli.data.tables.readers.table import Table, from_frame
from etabli.settings.loader import validate_section
from etabli.settings.sections import Case, Data, DateOrder, Preprocess, Scale, Split, StatedType


class TableEncoder(Encoder, auto_wrap_output_keys=("transform",)):
    """A transformer that types, imputes, scales and encodes the columns of a raw DataFrame.

    Numbers are scaled, categories are one-hot encoded, dates are split into their parts, and text
    becomes TF-IDF features. Values may be written as in a file: "1 200,50 €" is a number.

    Parameters
    ----------
    types : dict, optional
        The type of any column: "number", "category", "boolean", "date", "duration", "tags" or
        "text". The types of the other columns are inferred. "graph", "tree" and "molecule" are
        never inferred, so they must be stated.
    scale : {"minmax", "standard", "none"}, default="minmax"
        How numbers are scaled.
    max_categories : int, default=50
        If a column has more categories than this, its rarest ones share one feature.
    max_words : int, default=20000
        The maximum size of the vocabulary of a text column.
    missing : list of str, optional
        Further missing-value codes, such as "-999".
    decimal : {".", ","}, optional
        The decimal separator. It is needed only where the values are ambiguous.
    date_order : {"day_first", "month_first"}, optional
        How to read a date such as 03/04/2020. It is needed only where the values are ambiguous.
    case : {"merge", "keep"}, default="merge"
        Whether categories that differ only in letter case are merged into one.

    Attributes
    ----------
    types_ : dict
        Each column's type.
    source_columns_ : list of str
        For each feature, the column that it comes from.

    Examples
    --------
    >>> import pandas as pd
    >>> rows = pd.DataFrame({"price": ["$10", "$30", None], "pet": ["cat", "dog", "cat"]})
    >>> encoder = TableEncoder()
    >>> encoder.fit_transform(rows)
    array([[0. , 0. , 1. , 0. ],
           [1. , 0. , 0. , 1. ],
           [0.5, 1. , 1. , 0. ]])
    >>> encoder.get_feature_names_out().tolist()
    ['price', 'price_missing', 'pet_cat', 'pet_dog']
    >>> encoder.source_columns_
    ['price', 'price', 'pet', 'pet']
    """

    def __init__(
        self,
        types: dict[str, StatedType] | None = None,
        scale: Scale = USUAL.scale,
        max_categories: int = USUAL.max_categories,
        max_words: int = USUAL.max_words,
        missing: Sequence[str] | None = None,
        decimal: str | None = None,
        date_order: DateOrder | None = None,
        case: Case = "merge",
    ) -> None:
        self.types = types
        self.scale = scale
        self.max_categories = max_categories
        self.max_words = max_words
        self.missing = missing
        self.decimal = decimal
        self.date_order = date_order
        self.case = case

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's type, range, categories and words.

        Parameters
        ----------
        X : DataFrame
        y : ignored

        Returns
        -------
        self
        """
        frame = pd.DataFrame(X)
        if frame.empty:
            raise EtabliError("there is nothing to encode: the table has no rows or no columns.")
        table, params = from_frame(frame), self.get_params()
        preprocess_options = {
            name: params[name] for name in ("scale", "max_categories", "max_words")
        }
        validate_section(
            Preprocess,
            {
                k: v.item() if isinstance(v, np.generic) else v
                for k, v in preprocess_options.items()
            },
        )
        data_options = {name: params[name] for name in ("decimal", "date_order", "case")} | {
            "path": layout.RAW.as_posix(),
            "missing": list(self.missing or ()),
            "types": _find_categorical_types(frame, table) | (self.types or {}),
        }
        self.options_ = validate_section(Data, data_options)
        converter = Converter(table, self.options_, self.options_.missing_codes)
        self.schema_, _ = describe(converter, self.options_, Split(), None)
        self.types_ = {name: column.type for name, column in self.schema_.columns.items()}
        typed = pd.DataFrame({name: converter.convert(name, self.schema_) for name in self.types_})
        _warn(converter.warnings)
        stored_types = {name: column.held_as for name, column in self.schema_.columns.items()}
        self.ranges_ = measure_ranges(typed, stored_types)
        self.encoder_ = ColumnEncoder(stored_types, case=self.case, **preprocess_options).fit(typed)
        self.n_features_in_ = len(self.types_)
        self.feature_names_in_ = np.array(list(self.types_), object)
        return self

    def transform(self, X: Any) -> Any:
        """Encode rows as a matrix. An unseen category or a missing value is not an error.

        Parameters
        ----------
        X : DataFrame
            It needs the columns that were given to `fit`, in any order. Others are ignored.

        Returns
        -------
        ndarray, or a sparse matrix if any column is text
        """
        check_is_fitted(self)
        frame = pd.DataFrame(X)
        if not isinstance(X, pd.DataFrame) and frame.shape[1] == self.n_features_in_:
            frame.columns = self.feature_names_in_
        typed, notes = conform(
            from_frame(frame), self.schema_, list(self.types_), self.options_, self.ranges_
        )
        _warn(notes)
        return self.encoder_.transform(typed)

    def features(self) -> list[Feature]:
        """Return a description of each column of the encoded matrix."""
        return self.encoder_.features()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags


def _find_categorical_types(frame: pd.DataFrame, table: Table) -> dict[str, StatedType]:
    """Return the type "category" for each column with a categorical dtype.

    Numeric codes that the caller has made categorical must not be read as quantities.
    """
    named = zip(table.cells, frame.dtypes, strict=True)
    return {name: "category" for name, dtype in named if isinstance(dtype, pd.CategoricalDtype)}


def _warn(notes: list[str]) -> None:
    """Issue each note as a Python warning."""
    for note in notes:
        warnings.warn(note, stacklevel=3)
