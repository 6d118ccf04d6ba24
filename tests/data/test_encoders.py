"""Every encoder is a scikit-learn transformer that names its features and their sources."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.decomposition import PCA

from etabli.data.baskets.encoder import ItemEncoder
from etabli.data.encoders.codec import Codec
from etabli.data.encoders.columns import ColumnEncoder
from etabli.data.media.description import Media
from etabli.data.media.encoder import MediaEncoder
from etabli.models.reduced_encoder import ReducedEncoder

ROWS = pd.DataFrame(
    {
        "a": [1.0, np.nan, 3.0],
        "a=b": ["x", "y", "x"],
        "items": ['["tea"]', '["tea", "jam"]', "[]"],
        "content": [b"\0\1", b"\2\3", b"\4\5"],
    }
)
TYPES = {"a": "number", "a=b": "category"}


@pytest.mark.parametrize(
    ("encoder", "sources"),
    [
        (ColumnEncoder(TYPES), ["a", "a", "a=b", "a=b"]),
        (Codec(TYPES), ["a", "a", "a", "a=b", "a=b"]),
        (ItemEncoder(TYPES, False), ["a", "a", "a=b", "a=b"]),
        (ItemEncoder({"items": "text"}, True), ["items", "items"]),
        (
            MediaEncoder({"content": "array"}, Media(medium="image", shape=[1, 1, 2])),
            ["content"] * 2,
        ),
        (ReducedEncoder(ColumnEncoder(TYPES), PCA(2)), [None, None]),
    ],
)
def test_each_column_of_the_matrix_has_a_name_and_a_source(encoder, sources):
    encoder = clone(encoder)
    assert encoder.fit_transform(ROWS).shape == (3, len(sources)) == (3, encoder.width)
    assert encoder.source_columns_ == sources
    assert len(set(encoder.get_feature_names_out())) == len(sources)


@pytest.mark.parametrize("scale", ["minmax", "standard", "none"])
def test_a_row_alone_is_encoded_as_it_is_among_others(scale):
    encoder = ColumnEncoder(TYPES, scale=scale).fit(ROWS)
    new = pd.DataFrame({"a": [2.2, np.nan, -1e200, np.inf], "a=b": ["X", None, "z", "y"]})
    alone = [encoder.transform(new.iloc[[row]]) for row in new.index]
    np.testing.assert_array_equal(np.vstack(alone), encoder.transform(new))
