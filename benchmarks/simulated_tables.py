"""Simulated tables with the target y: sound ones of many shapes, and ones with a planted fault."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

Rng = np.random.Generator
START = pd.Timestamp("2019-01-01")

# A careless check would mistake long tails, many zeros and many categories for faults.
COLUMNS: dict[str, Callable[[Rng, int], Any]] = {
    "height": lambda rng, n: rng.normal(170, 10, n).round(1),
    "age": lambda rng, n: rng.integers(18, 100, n),
    "income": lambda rng, n: rng.lognormal(10, rng.uniform(0.5, 2), n).round(),
    "claim": lambda rng, n: ((rng.random(n) < 0.2) * rng.lognormal(7, 1.5, n)).round(2),
    "followers": lambda rng, n: (10 * rng.pareto(rng.uniform(1, 3), n)).round(),
    "change": lambda rng, n: rng.standard_t(3, n).round(3),
    "visits": lambda rng, n: rng.poisson(rng.uniform(0.3, 8), n),
    "rating": lambda rng, n: rng.integers(1, 6, n),
    "price": lambda rng, n: np.ceil(rng.lognormal(3.5, 0.8, n) / 10) * 10 - 1,
    "share": lambda rng, n: rng.beta(0.5, 0.5, n).round(3),
    "level": lambda rng, n: rng.normal(8 * rng.integers(0, 3, n), 1).round(2),
    "year": lambda rng, n: rng.integers(2005, 2025, n),
    "plan": lambda rng, n: rng.choice(["basic", "plus", "pro"], n, p=[0.6, 0.3, 0.1]),
    "member": lambda rng, n: rng.choice(["yes", "no"], n),
    "region": lambda rng, n: np.char.add("r", rng.integers(0, 12, n).astype(str)),
    "city": lambda rng, n: np.char.add("c", rng.integers(0, rng.integers(20, 200), n).astype(str)),
    "product": lambda rng, n: np.char.add("p", (rng.zipf(1.3, n) % 300).astype(str)),
    "joined": lambda rng, n: START + pd.to_timedelta(rng.integers(0, 1500, n), "D"),
}
TELL_NOTHING = ("year", "joined")


def honest(seed: int) -> pd.DataFrame:
    """Return a sound table: 60 to 5,000 independent rows, 2 to 12 features, some missing values."""
    rng = np.random.default_rng(seed)
    table, signal = _features(rng, int(np.exp(rng.uniform(np.log(60), np.log(5_000)))))
    for name in table.columns[rng.random(table.shape[1]) < 0.2]:
        table[name] = table[name].mask(rng.random(len(table)) < rng.uniform(0, 0.3))
    return _with_target(rng, table, signal)


def _features(rng: Rng, rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Return a table of random features, and a signal of unit variance that depends on them."""
    names = rng.choice(list(COLUMNS), rng.integers(2, 13), replace=False)
    table, signal = pd.DataFrame({name: COLUMNS[name](rng, rows) for name in names}), np.zeros(rows)
    for name in (name for name in names if name not in TELL_NOTHING):
        if table[name].dtype.kind in "if":
            effect = np.sin(rng.uniform(1, 6) * table[name].rank(pct=True).to_numpy())
        else:
            effect = rng.normal(size=rows)[pd.factorize(table[name])[0]]
        signal += rng.normal() * effect * (1 + (rng.random() < 0.2) * np.sign(signal))
    return table, signal / (signal.std() or 1)


def _with_target(rng: Rng, table: pd.DataFrame, signal: np.ndarray) -> pd.DataFrame:
    """Add a target y, the signal plus noise, as a number, a skewed number, or 2 or 3 classes."""
    score, shape = signal + rng.normal(0, rng.uniform(0.1, 1.5), len(signal)), rng.integers(4)
    if shape < 2:
        return table.assign(y=(np.exp(score / 2) if shape else score).round(4))
    cuts = np.quantile(score, [rng.uniform(0.5, 0.85)] if shape == 2 else [0.3, 0.7])
    return table.assign(y=np.array(["a", "b", "c"])[np.searchsorted(cuts, score)])


def repeated(seed: int, column: str | None = "patient") -> pd.DataFrame:
    """Return a table with 2 to 8 similar rows for each of 100 to 500 cases, one target a case.

    `column` names the column that identifies the case. None leaves that column out.
    """
    rng = np.random.default_rng(seed)
    cases = rng.integers(100, 500)
    case = rng.permutation(np.repeat(np.arange(cases), rng.integers(2, 9, cases)))
    traits = rng.normal(size=(cases, rng.integers(3, 10)))
    table = pd.DataFrame(traits[case] + rng.normal(0, 0.1, traits[case].shape)).add_prefix("x")
    table = table.round(3).assign(
        **({column: np.char.add("k", case.astype(str))} if column else {})
    )
    return table.assign(y=_with_target(rng, pd.DataFrame(), rng.normal(size=cases)).y[case].array)


def drifting(seed: int) -> pd.DataFrame:
    """Return a shuffled table whose target drifts over time by more than the features move it."""
    rng = np.random.default_rng(seed)
    table, signal = _features(rng, int(rng.integers(300, 3_000)))
    level = rng.normal(0.02, 1, len(table)).cumsum()
    table["day"] = START + pd.to_timedelta(np.arange(len(table)), "D")
    return _with_target(rng, table, signal + 2 * level / level.std()).sample(frac=1, random_state=0)


def marked(seed: int, marks: list[float], most: float) -> pd.DataFrame:
    """Return a sound table with a column `reading` in which one of `marks` replaces some values.

    It replaces one row, plus a random share of the rows that is at most `most`.
    """
    rng = np.random.default_rng(seed)
    table = honest(seed)
    readings = rng.gamma(rng.uniform(2, 30), 1, len(table)).round(2)
    readings[rng.permutation(len(table))[: 1 + int(rng.uniform(0, most) * len(table))]] = (
        rng.choice(marks)
    )
    return table.assign(reading=readings)


def copied(seed: int) -> pd.DataFrame:
    """Return a sound table with a continuous column added, and 5 to 100% of its rows duplicated."""
    rng, table = np.random.default_rng(seed), honest(seed)
    table["weight"] = rng.normal(70, 10, len(table)).round(1)
    return pd.concat([table, table.sample(frac=rng.uniform(0.05, 1), random_state=seed)])


def leaking(seed: int) -> pd.DataFrame:
    """Return a sound table with a leaking column `later`: the target's rank plus a little noise."""
    rng, table = np.random.default_rng(seed), honest(seed)
    truth = table.y.rank(method="dense")
    return table.assign(later=(truth / truth.std() + rng.normal(0, 0.1, len(table))).round(3))


def cars(seed: int) -> pd.DataFrame:
    """Return car prices of which age alone explains 75 to 95%. This is strong, but not leakage."""
    rng = np.random.default_rng(seed)
    table, signal = _features(rng, int(rng.integers(200, 3_000)))
    years = rng.integers(0, 20, len(table))
    rest = rng.uniform(0.17, 0.45) * (signal + rng.normal(size=len(table))) / np.sqrt(2)
    return table.assign(years_old=years, y=(30_000 * np.exp(-0.13 * years + rest)).round())


PLANTED: dict[str, tuple[str, Callable[[int], pd.DataFrame]]] = {
    "a patient's rows": ("repeated_entity", repeated),
    "the same, by a column called x": ("repeated_entity", lambda seed: repeated(seed, "x")),
    "the same, with no column": ("repeated_entity", lambda seed: repeated(seed, None)),
    "copies": ("duplicate_rows", copied),
    "the target with some noise": ("leak", leaking),
    "a wandering level": ("time_order", drifting),
    "−999, −200, −99 or 9999": (
        "placeholder",
        lambda seed: marked(seed, [-999, -200, -99, 9999], 0.1),
    ),
    "one value of 4,180": ("outlier", lambda seed: marked(seed, [4180], 0)),
}
