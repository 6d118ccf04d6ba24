import numpy as np
import pytest

from etabli.metrics import inputs
from etabli.metrics.registry import METRICS, Metric
from etabli.metrics.thresholds import choose_threshold
from tests.support import spending


@pytest.mark.slow
def test_one_entry_makes_a_metric_that_ranks_steers_and_has_an_interval(study, monkeypatch):
    mape = Metric(
        "mape",
        "MAPE",
        "The mean error as a share of the actual value.",
        inputs.Residuals,
        lambda rows: rows.mean(np.abs(rows.errors / rows.actual)),
        higher_is_better=False,
    )
    monkeypatch.setitem(METRICS, "mape", mape)
    settings = ["validation.metric=mape", "evaluate.require=mape < 0.5"]
    settings.append("models.knn.search={trials: 2}")
    made = study(spending(), "spent", "baseline,knn", settings).run().draw()
    low, high = made.best["interval"]["mape"]
    assert made.board["best"] == "knn" and low < made.best["test"]["mape"] < high < 0.1
    assert made.best["criteria"][0]["met_on_test"]
    assert made.json("models/trained/knn/training.json")["search"]["metric"] == "mape"
    page = (made.folder / "metrics/report.html").read_text("utf-8")
    assert "Test MAPE" in page and mape.meaning in page


def test_a_bound_that_is_just_reached_is_met():
    is_positive = np.array([1, 1, 1, 0, 0, 0, 0, 1, 1, 1], bool)
    assert choose_threshold("error_rate <= 0.3", is_positive, np.arange(10) / 10)[1]
