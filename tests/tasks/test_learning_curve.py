"""The learning curve says whether more rows would help, from training rows alone."""

import numpy as np
import pandas as pd
import pytest

from pipeline.stages.aim import aim
from pipeline.stages.evaluate import evaluate
from pipeline.stages.select import select
from pipeline.stages.train import train
from tests.support import FIVE_FOLDS, spending

AUTOMATIC = "evaluate.learning_curve=null"


def curve(made):
    return made.run().json("metrics/tables.json")["learning_curve"]


@pytest.mark.parametrize(
    ("kind", "rows", "helps"), [("knn", 600, True), ("linear_regression", 600, False)]
)
def test_it_rises_only_where_rows_are_lacking(study, kind, rows, helps):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((rows, 2)), columns=["a", "b"])
    table["y"] = np.sin(12 * table.a) * table.b if helps else table.a + rng.normal(0, 0.3, rows)
    found = curve(study(table, "y", kind, [AUTOMATIC, FIVE_FOLDS]))
    assert found["rows"] == [48, 96, 192, 384] and (found["last_step"] == "better") == helps
    other = study(table, "y", kind, [AUTOMATIC, FIVE_FOLDS]).prepare()
    labels = other.rows("test_labels")
    labels.assign(y=-labels.y).to_parquet(other.folder / "data/split/test_labels.parquet")
    assert (
        other.run(aim, train, select, evaluate).json("metrics/tables.json")["learning_curve"]
        == found
    )


def test_it_is_left_out_where_it_would_be_dear_unless_it_is_asked_for(study):
    made = study(
        spending(60),
        "spent",
        "knn",
        [AUTOMATIC, "validation.holdout=0.1", "models.knn.params.n_neighbors=12"],
    )
    assert curve(made) is None
    assert curve(made.set("evaluate.learning_curve=true"))["rows"] == [22, 43]  # 11 are too few
