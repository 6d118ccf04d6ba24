"""The distribution of a forecaster's errors in validation, from which its quantiles come."""

from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel
from scipy.special import ndtri

_LOWER = np.array([0.001, 0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4])
LEVELS = np.concatenate([_LOWER, [0.5], 1 - _LOWER[::-1]])
# The errors of one run, which is one series' forecast from one origin, often share their sign. With
# this many runs, the quantiles are halfway between symmetric ones and those of the signed errors.
RUNS_FOR_SKEW = 20
WEIGHT_OF_USUAL = 10  # the usual growth of the errors counts as much as this many runs
FEWEST_IN_A_GROUP, FEWEST_IN_A_RANGE = 60, 300  # the errors needed for quantiles of their own
POWERS = (0.0, 0.25, 0.5, 0.75, 1.0)
ALL = "all"


class Quantiles(BaseModel):
    """The quantiles of some scaled errors, at each of LEVELS."""

    count: int
    values: list[float]

    @classmethod
    def of(cls, errors: np.ndarray, runs: int) -> Self:
        """Estimate the quantiles that a new error falls under, with a normal tail past the last."""
        sizes = _estimate_quantiles(np.abs(errors), np.abs(2 * LEVELS - 1))
        # Among n errors, the largest bounds a share n / (n + 1) of new ones.
        reached = ndtri(1 - 0.5 / (len(errors) + 1))
        tails = np.maximum(np.abs(ndtri(LEVELS)) / reached, 1)
        symmetric = np.sign(LEVELS - 0.5) * sizes
        trust = runs / (runs + RUNS_FOR_SKEW)
        values = trust * _estimate_quantiles(errors, LEVELS) + (1 - trust) * symmetric
        values = values[len(_LOWER)] + (values - values[len(_LOWER)]) * tails
        return cls(count=len(errors), values=[float(f"{value:.6g}") for value in values])

    def at(self, level: float) -> float:
        """Return the quantile at any level from the first to the last of LEVELS."""
        return float(np.interp(ndtri(level), ndtri(LEVELS), self.values))


class Bands(BaseModel):
    """The quantiles of the errors, by group of series and by how far ahead the forecast is.

    An error is the true value minus the forecast. It is divided by its series' spread, by the steps
    ahead to the power `growth`, and by the forecast's lift to the power `elasticity`. The lift is
    the forecast over its series' recent level, so a promotion can get a wider band. The methods
    take a table `about`, with each forecast's `spread`, `ahead`, `lift` and `group`.
    """

    growth: float
    elasticity: float = 0
    quantiles: dict[str, Quantiles]

    @classmethod
    def of(cls, errors: np.ndarray, about: pd.DataFrame, usual: float, most: float) -> Self:
        """Fit the bands to errors. `usual` and `most` are the prior and the limit of the growth."""
        has_spread = about.spread.to_numpy() > 0
        if not has_spread.any():
            return cls(growth=usual, quantiles={ALL: Quantiles.of(np.zeros(len(errors)), 1)})
        about = about[has_spread].assign(
            error=errors[has_spread] / about.spread.to_numpy()[has_spread]
        )
        growth = _fit_growth(about.error.abs(), about.ahead, usual, most)
        about["error"] /= about.ahead**growth
        elasticity = _fit_elasticity(about.error.abs().to_numpy(), about.lift.to_numpy())
        about["error"] /= about.lift**elasticity
        parts = {ALL: about} | {
            str(name): part
            for names, fewest in (
                (about.group, FEWEST_IN_A_GROUP),
                (_name_ranges(about), FEWEST_IN_A_RANGE),
            )
            for name, part in about.groupby(np.asarray(names))
            if len(part) >= fewest
        }
        quantiles = {
            name: Quantiles.of(part.error.to_numpy(), len(part) // part.ahead.nunique())
            for name, part in parts.items()
        }
        return cls(growth=growth, elasticity=elasticity, quantiles=quantiles)

    def offsets(self, about: pd.DataFrame, levels: list[float]) -> np.ndarray:
        """Return what to add to each forecast for its quantiles, with a column for each level."""
        codes, names = pd.factorize(_name_ranges(about))
        fitted = [
            self.quantiles.get(name)
            or self.quantiles.get(name.rpartition(" from ")[0])
            or self.quantiles[ALL]
            for name in names
        ]
        scaled = np.reshape(
            [[part.at(level) for level in levels] for part in fitted], (-1, len(levels))
        )
        scales = about.spread.to_numpy() * about.ahead.to_numpy() ** self.growth
        scales = scales * about.lift.to_numpy() ** self.elasticity
        return np.asarray(scaled[codes] * scales[:, None])

    def reaches(self, level: float) -> bool:
        """Return whether validation had enough errors to measure the quantile at this level."""
        return round(2 * min(level, 1 - level) * (self.quantiles[ALL].count + 1), 9) >= 1


def _estimate_quantiles(values: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Return the quantiles, counting a new value as one more that may take any rank."""
    return np.asarray(np.quantile(values, levels, method="weibull"))


def _name_ranges(about: pd.DataFrame) -> pd.Series:
    """Name each forecast's group and range of steps ahead. The ranges double: 1, 2, 3 to 4, …"""
    firsts = 2 ** np.ceil(np.log2(about.ahead)).astype(int) // 2 + 1
    return about.group.astype("str") + " from " + firsts.astype("str")


def _fit_elasticity(sizes: np.ndarray, lifts: np.ndarray) -> float:
    """Return the power of the lift under which the errors are likeliest, or 0 if they are few."""
    if (
        len(sizes) < FEWEST_IN_A_RANGE
        or not (sizes := sizes.clip(0, np.quantile(sizes, 0.99))).any()
    ):
        return 0.0
    # The errors are taken to follow a Laplace distribution.
    losses = [
        np.log(np.mean(sizes / lifts**power)) + power * np.log(lifts).mean() for power in POWERS
    ]
    return POWERS[int(np.argmin(losses))]


def _fit_growth(sizes: pd.Series, ahead: pd.Series, usual: float, most: float) -> float:
    """Return the power of the steps ahead by which the errors grow, shrunk towards `usual`."""
    typical = sizes.groupby(ahead.to_numpy()).quantile(0.75)
    if len(typical := typical[typical > 0]) < 2:
        return usual
    fitted = np.polyfit(np.log(typical.index), np.log(typical), 1)[0].clip(0, most)
    return float(np.average([fitted, usual], weights=[len(sizes) / len(typical), WEIGHT_OF_USUAL]))
