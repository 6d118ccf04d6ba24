"""The Adult table as clean files, and Adult-like tables of any length."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

from benchmarks.tables import public

NAMES = (
    "age,workclass,fnlwgt,education,education_num,marital_status,occupation,relationship,race,"
    "sex,capital_gain,capital_loss,hours_per_week,native_country,income"
)
ROWS_AT_ONCE = 500_000


def adult(part: str) -> pd.DataFrame:
    """Read the "data" or "test" part of Adult, with column names and consistent labels."""
    file, names = public(f"adult.{part}.gz"), NAMES.split(",")
    rows = pd.read_csv(file, names=names, skipinitialspace=True, comment="|")
    return rows.assign(income=rows.income.str.rstrip("."))


def write_adult_like(path: Path, count: int) -> Path:
    """Write a CSV file of `count` Adult-like rows, and return its path.

    Real rows are drawn with replacement, and three numeric columns are jittered. Each label is
    drawn afresh from a model of the real labels, because copied labels could be memorised.
    """
    real, rng = adult("data"), np.random.default_rng(0)
    real = real.astype(dict.fromkeys(real.select_dtypes("str"), "category"))
    labels = real.pop("income")
    teacher = HistGradientBoostingClassifier(random_state=0).fit(real, labels)
    real["income"] = teacher.predict_proba(real)[:, 1]
    for start in range(0, count, ROWS_AT_ONCE):
        rows = real.sample(min(ROWS_AT_ONCE, count - start), replace=True, random_state=rng)
        rows["income"] = teacher.classes_[(rng.random(len(rows)) < rows.income).astype(int)]
        for name in ("age", "hours_per_week"):
            rows[name] = (rows[name] + rng.integers(-3, 4, len(rows))).clip(lower=1)
        rows["fnlwgt"] = rng.choice(real.fnlwgt, len(rows)) + rng.integers(1000, size=len(rows))
        rows.to_csv(path, index=False, header=not start, mode="a" if start else "w")
    return path
