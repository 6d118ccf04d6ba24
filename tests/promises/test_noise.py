"""A table with no signal and a trap scores as chance, or asks and can't be promoted."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from etabli.core.errors import EtabliError
from etabli.tracking.model_registry import promote

TRAPS = ("entities", "copies", "drift", "leak")
MODELS = "baseline,knn,random_forest", ["models.random_forest.params.n_estimators=30"]


def trapped(traps, seed, is_number):
    rng, count = np.random.default_rng(seed), 1_200
    case = rng.permutation(count) // (4 if "entities" in traps else 1)
    traits, level = rng.normal(size=(count, 4))[case], rng.normal(size=count)[case]
    table = pd.DataFrame(traits + rng.normal(0, 0.05, traits.shape)).round(3).add_prefix("x")
    if "entities" in traps:
        table["patient"] = [f"P{number}" for number in case]
    if "drift" in traps:  # a level that jumps now and then, so that the past foretells nothing
        table["day"] = pd.date_range("2020", periods=count)
        level = level + 2 * np.repeat(rng.normal(size=count // 40), 40)
    table["y"] = level.round(3) if is_number else np.where(level > np.median(level), "yes", "no")
    if "leak" in traps:
        table["later"] = (level if is_number else table.y == "yes") + rng.normal(0, 0.1, count)
    return (
        pd.concat([table, table.sample(frac=0.6, random_state=seed)])
        if "copies" in traps
        else table
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "traps",
    [
        *combinations(TRAPS, 1),
        *(pytest.param(two, marks=pytest.mark.slow) for two in combinations(TRAPS, 2)),
    ],
    ids="+".join,
)
@pytest.mark.parametrize("is_number", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_with_no_setting_it_scores_as_chance_or_asks(study, traps, is_number):
    made = study(trapped(traps, len("".join(traps)), is_number), "y", *MODELS, acts=True).run()
    test = made.best["test"]
    if "unconfirmed" in made.board:
        assert "leak" in traps or traps == ("entities", "drift"), made.board["unconfirmed"]
        with pytest.raises(EtabliError, match=r"(?s)not promoted.*unconfirmed"):
            promote(made.settings, made.board["best"], force=True)
    else:
        assert test["r2"] < 0.1 if is_number else test["roc_auc"] < 0.65
    assert ("leak:later" in made.board.get("unconfirmed", [])) == ("leak" in traps)
