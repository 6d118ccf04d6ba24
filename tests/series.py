"""Simulated series."""

import numpy as np
import pandas as pd

QUICK = ["validation.folds=2", "evaluate.resamples=100"]


def shops(count=4, days=90, seed=0):
    """Daily sales with a weekly shape, a known promotion, past-only visits and a static region."""
    rng, dates, parts = np.random.default_rng(seed), pd.date_range("2023-01-02", periods=days), []
    for shop in range(count):
        promotion = (rng.random(days) < 0.2) * 1
        shape = np.array([1, 1, 1.1, 1.2, 1.4, 1.8, 0.6])[dates.day_of_week]
        sales = 50 * (shop + 1) * shape * (1 + 0.5 * promotion) * rng.normal(1, 0.04, days)
        about = {"shop": f"s{shop}", "region": "north" if shop % 2 else "south"}
        columns = {"promotion": promotion, "visits": rng.poisson(sales), "sales": sales.round(1)}
        parts.append(pd.DataFrame({"day": dates.strftime("%Y-%m-%d")} | about | columns))
    return pd.concat(parts, ignore_index=True)


def shop_study(study, rows, kinds="baseline,linear_regression", *more):
    settings = ["data.series=shop", "data.known=promotion", "split.horizon=7", *QUICK, *more]
    return study(rows, "sales", kinds, settings)


def one_series(times, seed=0):
    noise = np.random.default_rng(seed).normal(0, 1, len(times))
    return pd.DataFrame({"when": times, "y": (100 + np.arange(len(times)) + noise).round(2)})
