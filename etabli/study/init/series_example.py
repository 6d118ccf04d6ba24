"""The data of the forecasting examples: simulated sales."""

from pathlib import Path

DAYS, HORIZON = 420, 14
LAST_MONTH = "2024-12-02"  # the till's study leaves out the sales from this day on, to monitor them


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


def write_till(path: Path) -> None:
    """Write a CSV with one row for each simulated sale in a hardware shop, over 52 weeks.

    Some products sell daily and some monthly. Every fifth one is launched during the year.
    """
    import numpy as np
    import pandas as pd

    rng, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=364)
    days, parts = days[days.day_of_week < 6], []
    for number in range(40):
        family = ("garden", "paint", "tools", "wood")[number % 4]
        selling = days[rng.integers(100, 270) * (number % 5 == 4) :]
        rates = rng.lognormal(-0.8, 1.3) * np.exp(rng.normal(0, 0.012, len(selling)).cumsum())
        times = selling.repeat(rng.poisson(rates))
        times += pd.to_timedelta(rng.integers(9 * 60, 18 * 60, len(times)), "min")
        product = {"product": f"{family}-{number // 4 + 1:02}", "family": family}
        parts.append(
            pd.DataFrame(
                {"sold_at": times} | product | {"quantity": rng.geometric(0.5, len(times))}
            )
        )
    sales = pd.concat(parts).sort_values("sold_at", kind="stable")
    sales.to_csv(path, index=False, lineterminator="\n")
