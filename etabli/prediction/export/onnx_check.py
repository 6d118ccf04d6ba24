"""Holding an ONNX file against Python, on raw rows as users would send them."""

import warnings
from typing import Any

import numpy as np
import onnxruntime
import pandas as pd

from etabli.core.errors import EtabliError, counted, listing
from etabli.data.tables.columns.numbers import numbers_among
from etabli.prediction.export.onnx_columns import Columns
from etabli.prediction.predictor import Predictor

TOLERANCE = 1e-4  # of a probability, or of a number's size and spread
LEAST_AGREEMENT = 0.99  # a float can't hold every number, so a few rows may take another branch
ROWS_AT_ONCE, MADE_UP_ROWS, DIGITS = 20_000, 500, 5
SPELLINGS = ("{}", " {}", "{} ", "{}.", "\ufeff{}\u00a0")
BLANKS = ("", " ", "?", "NA", "n/a", "None", "nan", "a category that is new")


def check(content: bytes, predictor: Predictor, columns: Columns) -> str:
    """Say on which rows the file gives the model's predictions, or refuse it."""
    try:
        session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors share no base
        raise EtabliError(f"onnxruntime can't load the file ({str(error)[:200]}).") from None
    stored, features = predictor.stored, predictor.plan.inputs
    _refuse_rounded_codes(predictor, columns)
    samples = {"made-up row": _awkward_rows(predictor, columns)}
    if stored.has_rows:
        samples = {"test row": stored.test_rows()[features]} | samples
    elif stored.reference:
        samples = {
            "typical row": stored.reference.background_rows(predictor.plan)[features]
        } | samples
    outcomes = []
    for noun, rows in samples.items():
        parts = (rows[start : start + ROWS_AT_ONCE] for start in range(0, len(rows), ROWS_AT_ONCE))
        agrees = np.concatenate([_agrees(session, predictor, part) for part in parts])
        outcomes.append(f"{agrees.sum():,} of {counted(len(rows), noun)}")
        if agrees.mean() < LEAST_AGREEMENT and (~agrees).sum() > 1:
            raise EtabliError(
                f"the file only gives the model's answer on {outcomes[-1]}, and is not written."
                + _coarse(rows)
            )
    return (
        f"In onnxruntime it gives the model's answer on {' and on '.join(outcomes)} "
        "with missing-value codes and other spellings."
    )


def _refuse_rounded_codes(predictor: Predictor, columns: Columns) -> None:
    """Refuse a code that a float can't tell from the real values of a column."""
    for name, ends in predictor.plan.ranges.items():
        codes = numbers_among(columns.codes(name))
        for code in codes[codes != codes.astype(np.float32)]:
            if abs(code) > 2**24 and float(ends[0]) <= code <= float(ends[1]):
                raise EtabliError(
                    f"a float can't tell the missing-value code {code:.0f} from values of {name!r}."
                )


def _awkward_rows(predictor: Predictor, columns: Columns) -> pd.DataFrame:
    """Make up rows with every missing-value code, and with labels in other spellings."""
    rng, plan, made = np.random.default_rng(0), predictor.plan, {}
    for name in plan.inputs:
        cells: Any
        odd: list[Any]
        if name in columns.labels:
            labels = columns.labels[name].dropna()
            cased = [style(label) for label in labels for style in (str, str.upper, str.title)]
            usual = [form.format(label) for label in cased for form in SPELLINGS] or [""]
            cells, odd = (
                rng.choice(np.array(usual, object), MADE_UP_ROWS),
                [*BLANKS, *columns.codes(name)],
            )
        else:
            low, high = map(float, plan.ranges.get(name, (0, 1)))
            drawn = rng.uniform(low, high, MADE_UP_ROWS)
            cells, odd = (
                np.array([float(f"{x:.{DIGITS}g}") for x in drawn]),
                [np.nan, *numbers_among(columns.codes(name))],
            )
        is_odd = rng.random(MADE_UP_ROWS) < 0.2
        cells[is_odd] = np.resize(np.array(odd, cells.dtype), is_odd.sum())
        made[name] = cells
    return pd.DataFrame(made)


def as_inputs(rows: pd.DataFrame) -> dict[str, np.ndarray]:
    return {
        name: column.to_numpy(np.float32)[:, None]
        if column.dtype.kind == "f"
        else column.fillna("").to_numpy(object)[:, None]
        for name, column in rows.items()
    }


def _agrees(
    session: onnxruntime.InferenceSession, predictor: Predictor, rows: pd.DataFrame
) -> np.ndarray:
    # Python refuses a batch that may hold both fractions and percentages.
    rates = [name for name in rows if predictor.plan.table.columns[name].unit == "%"]
    rows = rows.assign(**{name: rows[name].where(rows[name].abs() > 1) for name in rates})
    with warnings.catch_warnings(action="ignore"):
        expected = predictor.predict_table(rows).to_numpy(object)
    prediction, *probabilities = session.run(None, as_inputs(rows))
    if not probabilities:
        numbers = expected[:, 0].astype(float)
        return np.asarray(np.isclose(prediction, numbers, TOLERANCE, TOLERANCE * numbers.std()))
    is_near = np.abs(probabilities[0] - expected[:, 1:].astype(float)).max(axis=1) <= TOLERANCE
    return np.asarray(is_near & (prediction == expected[:, 0]))


def _coarse(rows: pd.DataFrame) -> str:
    names = [
        repr(name)
        for name, column in rows.select_dtypes("number").items()
        if (column - column.astype(np.float32)).abs().max() > TOLERANCE * column.std()
    ]
    return f" A float has too few digits for {listing(names, 5)}." if names else ""
