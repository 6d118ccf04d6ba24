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


def weekly_demand(seed=0, established=120, young=60, weeks=130, ahead=4):
    """Weekly units with promotions, a season for each family, drifting levels and skewed noise.

    Young products have 8 to 26 weeks before the last `ahead` weeks. Others start all along the way,
    as in a real range of products.
    """
    rng, dates = (
        np.random.default_rng(seed),
        pd.date_range("2022-01-03", periods=weeks + ahead, freq="7D"),
    )
    peaks, parts = dict(zip(("drinks", "snacks", "soups"), rng.uniform(0, 52, 3), strict=True)), []
    starts = {f"old{n}": 0 for n in range(established)}
    starts |= {f"young{n}": weeks - rng.integers(8, 27) for n in range(young)}
    starts |= {f"mid{n}": rng.integers(1, weeks - 27) for n in range(young // 2)}
    for product, start in starts.items():
        family, steps = rng.choice(list(peaks)), np.arange(len(dates))
        promo = (rng.random(len(dates)) < 0.15) * 1
        level = rng.lognormal(3.7, 0.6) * np.exp(rng.normal(0, 0.015, len(dates)).cumsum())
        season = 1 + 0.25 * np.cos(2 * np.pi * (steps - peaks[family]) / 52)
        mean = level * season * np.where(promo, rng.uniform(1.5, 2.3), 1)
        units = rng.poisson(mean * rng.gamma(50, 1 / 50, len(dates)))
        columns = {"product": product, "family": family, "week": dates.strftime("%Y-%m-%d")}
        parts.append(pd.DataFrame(columns | {"promo": promo, "units": units})[start:])
    return pd.concat(parts, ignore_index=True)


def measure_planning(model, new, history=None):
    """The young products' WAPE over the established ones', and how often two q0.9 hold."""
    plan = new.drop(columns="units")
    single, summed = (
        model.forecast(future=plan, history=history, quantiles=0.9, cumulative=c)
        for c in (False, True)
    )
    rows = single.assign(week=single.week.astype(str), of_sum=summed["q0.9"]).merge(new)
    by_product = rows.groupby("product")
    sums = rows.assign(error=(rows.prediction - rows.units).abs())
    sums = sums.groupby(rows["product"].str.rstrip("0123456789"))[["error", "units"]].sum()
    wapes, step = sums.error / sums.units, by_product.cumcount()
    holds, sum_holds = rows.units <= rows["q0.9"], by_product.units.cumsum() <= rows.of_sum
    return wapes.young / wapes.old, holds[step == 0].mean(), sum_holds[step == 3].mean()


def till(products=12, weeks=30, seed=0):
    """One row for each sale, from Monday to Saturday between 9 and 18. Most products are slow."""
    rng, days = np.random.default_rng(seed), pd.date_range("2024-01-01", periods=7 * weeks)
    days, parts = days[days.day_of_week < 6], []
    for product in range(products):
        times = days.repeat(rng.poisson(0.6 / (1 + product % 6) ** 1.5, len(days)))
        times += pd.to_timedelta(rng.integers(9 * 3600, 18 * 3600, len(times)), "s")
        about = {"product": f"p{product}", "family": ("tools", "paint")[product % 2]}
        sales = {
            "customer": rng.integers(1, 900, len(times)),
            "quantity": rng.integers(1, 6, len(times)),
        }
        parts.append(pd.DataFrame({"time": times.astype(str)} | about | sales))
    return pd.concat(parts).sort_values("time", ignore_index=True)
