"""The data of the forecasting example: simulated sales."""

from pathlib import Path

DAYS, HORIZON = 420, 14


def write_shop_sales(path: Path) -> None:
    """Write a CSV of simulated daily sales of six shops.

    Each shop has its own size, trend and weekly pattern. The last days have their promotions but no
    sales.
    """
    import numpy as np
    import pandas as pd

    rng, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=DAYS + HORIZON)
    parts = []
    for shop in ("airport", "centre", "harbour", "market", "station", "university"):
        week = np.array([0.8, 0.8, 0.9, 1, 1.2, 1.5, 0.7]) * rng.uniform(0.85, 1.15, 7)
        level = rng.uniform(40, 300) * np.exp(rng.normal(0.0005, 0.008, len(days)).cumsum())
        promotion = rng.random(len(days)) < 0.12
        sales = rng.poisson(level * week[days.day_of_week] * (1 + 0.4 * promotion))
        known = pd.Series(sales, dtype="Int64").where(np.arange(len(days)) < DAYS)
        offered = np.where(promotion, "yes", "no")
        parts.append(
            pd.DataFrame({"day": days, "shop": shop, "promotion": offered, "sales": known})
        )
    pd.concat(parts).to_csv(path, index=False, lineterminator="\n")
