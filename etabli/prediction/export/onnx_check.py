"""The check that an ONNX file predicts as Python does, on raw rows as users would send them."""

import warnings
from typing import Any

import numpy as np
import onnxruntime
import pandas as pd

from etabli.core.errors import EtabliError, counted, listing
from etabli.data.tables.columns.numbers import parse_numeric_codes
from etabli.prediction.export.onnx_columns import Columns
from etabli.prediction.predictor import Predictor

TOLERANCE = 1e-4  # absolute for a probability; for a number, relative to its size and spread
LEAST_AGREEMENT = 0.99  # single precision can send a few rows down another branch of a tree
ROWS_AT_ONCE, MADE_UP_ROWS, DIGITS = 20_000, 500, 5
SPELLINGS = ("{}", " {}", "{} ", "{}.", "\ufeff{}\u00a0")
BLANKS = ("", " ", "?", "NA", "n/a", "None", "nan", "a category that is new")


def check_onnx(content: bytes, predictor: Predictor, columns: Columns) -> str:
    """Run the ONNX file on sample rows, and return a sentence on how many match the model.

    Raise an error if too few match.
    """
    try:
        session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors have no common base class
        raise EtabliError(f"onnxruntime can't load the file ({str(error)[:200]}).") from None
    stored, features = predictor.stored, predictor.plan.inputs
    _refuse_rounded_codes(predictor, columns)
    samples = {"made-up row": _generate_awkward_rows(predictor, columns)}
    if stored.has_rows:
        samples = {"test row": stored.test_rows()[features]} | samples
    elif stored.reference:
        samples = {
            "typical row": stored.reference.background_rows(predictor.plan)[features]
        } | samples
    outcomes = []
    for noun, rows in samples.items():
        batches = (
            rows[start : start + ROWS_AT_ONCE] for start in range(0, len(rows), ROWS_AT_ONCE)
        )
        agrees = np.concatenate([_mask_agreement(session, predictor, batch) for batch in batches])
        outcomes.append(f"{agrees.sum():,} of {counted(len(rows), noun)}")
        if agrees.mean() < LEAST_AGREEMENT and (~agrees).sum() > 1:
            raise EtabliError(
                f"the file gives the model's prediction on only {outcomes[-1]}, so it is not "
                "written." + _describe_precision_loss(rows)
            )
    return (
        f"In onnxruntime it gives the model's prediction on {' and on '.join(outcomes)} "
        "with missing-value codes and other spellings."
    )


def _refuse_rounded_codes(predictor: Predictor, columns: Columns) -> None:
    """Refuse a missing-value code that single precision can't tell from a column's real values."""
    for name, ends in predictor.plan.ranges.items():
        codes = parse_numeric_codes(columns.codes(name))
        for code in codes[codes != codes.astype(np.float32)]:
            if abs(code) > 2**24 and float(ends[0]) <= code <= float(ends[1]):
                raise EtabliError(
                    f"a 32-bit float can't tell the missing-value code {code:.0f} from real values "
                    f"of {name!r}."
                )


def _generate_awkward_rows(predictor: Predictor, columns: Columns) -> pd.DataFrame:
    """Generate rows that have missing-value codes, and categories in unusual spellings."""
    rng, plan, generated = np.random.default_rng(0), predictor.plan, {}
    for name in plan.inputs:
        cells: Any
        special_cells: list[Any]
        if name in columns.labels:
            labels = columns.labels[name].dropna()
            cased = [style(label) for label in labels for style in (str, str.upper, str.title)]
            spellings = [form.format(label) for label in cased for form in SPELLINGS] or [""]
            cells, special_cells = (
                rng.choice(np.array(spellings, object), MADE_UP_ROWS),
                [*BLANKS, *columns.codes(name)],
            )
        else:
            low, high = map(float, plan.ranges.get(name, (0, 1)))
            drawn = rng.uniform(low, high, MADE_UP_ROWS)
            cells, special_cells = (
                np.array([float(f"{x:.{DIGITS}g}") for x in drawn]),
                [np.nan, *parse_numeric_codes(columns.codes(name))],
            )
        is_special = rng.random(MADE_UP_ROWS) < 0.2
        cells[is_special] = np.resize(np.array(special_cells, cells.dtype), is_special.sum())
        generated[name] = cells
    return pd.DataFrame(generated)


def to_onnx_inputs(rows: pd.DataFrame) -> dict[str, np.ndarray]:
    """Convert rows to ONNX inputs: one array of floats or strings for each column."""
    return {
        name: column.to_numpy(np.float32)[:, None]
        if column.dtype.kind == "f"
        else column.fillna("").to_numpy(object)[:, None]
        for name, column in rows.items()
    }


def _mask_agreement(
    session: onnxruntime.InferenceSession, predictor: Predictor, rows: pd.DataFrame
) -> np.ndarray:
    """Mask the rows for which ONNX and Python give the same prediction and probabilities."""
    # Python refuses a batch that may hold both fractions and percentages.
    rates = [name for name in rows if predictor.plan.table.columns[name].unit == "%"]
    rows = rows.assign(**{name: rows[name].where(rows[name].abs() > 1) for name in rates})
    with warnings.catch_warnings(action="ignore"):
        expected = predictor.predict_table(rows).to_numpy(object)
    prediction, *probabilities = session.run(None, to_onnx_inputs(rows))
    if not probabilities:
        numbers = expected[:, 0].astype(float)
        return np.asarray(
            np.isclose(
                prediction, numbers, TOLERANCE, TOLERANCE * np.nanstd(numbers), equal_nan=True
            )
        )
    is_near = np.abs(probabilities[0] - expected[:, 1:].astype(float)).max(axis=1) <= TOLERANCE
    return np.asarray(is_near & (prediction == expected[:, 0]))


def _describe_precision_loss(rows: pd.DataFrame) -> str:
    """Return a sentence that names the columns that lose too much in single precision, or ""."""
    names = [
        repr(name)
        for name, column in rows.select_dtypes("number").items()
        if (column - column.astype(np.float32)).abs().max() > TOLERANCE * column.std()
    ]
    return f" A 32-bit float has too few digits for {listing(names, 5)}." if names else ""
