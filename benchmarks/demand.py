"""Benchmarks of demand planning: young products and quantiles, and a retailer's invoice lines.

The arguments name the parts to run, `simulated` and `retail`. By default both run.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import etabli
from benchmarks.measuring import cli, leaderboard, measured, print_row
from benchmarks.tables import public
from tests.series import measure_planning, weekly_demand

SEEDS = range(10, 16)  # the defaults were chosen on the seeds 0 and 1
WEEKS = 4
RETAIL = ("data.series=StockCode", "split.time=InvoiceDate", "data.period=week", "data.totals=[[]]")


def run_study(study: Path, data: Path, target: str, *settings: str) -> None:
    """Create a study with the default models and a horizon of four weeks, and run it."""
    options = [f"--set={setting}" for setting in (f"split.horizon={WEEKS}", *settings)]
    cli(study.parent, "init", study, "--data", data, "--target", target, *options)
    cli(study, "run")


def simulated() -> None:
    """Print the young products' error and the quantiles' coverage, on weeks after the study's."""
    print_row("Seed", "Best", "Young over established", "q0.9, one week", "q0.9, four weeks")
    figures = []
    for seed in SEEDS:
        rows = weekly_demand(seed)
        is_new = rows.week >= np.unique(rows.week)[-WEEKS]
        with TemporaryDirectory() as scratch:
            rows[~is_new].to_csv(data := Path(scratch, "demand.csv"), index=False)
            run_study(study := Path(scratch, "study"), data, "units", "data.known=promo")
            figures.append(measure_planning(etabli.load(study), rows[is_new]))
            print_row(seed, leaderboard(study)["best"], *figures[-1])
    print_row("Mean", "", *np.mean(figures, axis=0))


def score_simple_rules(lines: pd.DataFrame, scored: pd.DataFrame) -> list[float]:
    """Return the RMSE of the last value and of a four-week mean, on the rows that were scored."""
    weeks = (scored.InvoiceDate - scored.InvoiceDate.min()).dt.days // 7
    origins = scored.InvoiceDate - pd.to_timedelta(7 * (weeks % WEEKS), "D")
    errors = []
    for origin, rows in scored.groupby(origins):
        products, forecasts = rows.StockCode.astype("str").str.upper(), []
        for count in (1, 4):
            start = origin - pd.Timedelta(weeks=count)
            recent = lines[lines.InvoiceDate.between(start, origin, "left")]
            means = recent.Quantity.groupby(recent.StockCode.str.upper()).sum() / count
            forecasts.append(means.reindex(products, fill_value=0).to_numpy())
        errors.append(forecasts - rows.actual.to_numpy())
    return list(np.sqrt(np.mean(np.hstack(errors) ** 2, axis=1)))


def retail() -> None:
    """Print the scores, time and memory for a tenth of the products, and for the whole file."""
    lines = pd.read_csv(file := public("online_retail.csv.gz"), parse_dates=["InvoiceDate"])
    tenth = lines[lines.StockCode.isin(np.unique(lines.StockCode)[::10])]
    headings = "RMSE", "Last value", "Four-week mean", "Bias", "Coverage"
    print_row("Series", "Best", "Part", *headings, "Seconds", "MB", "Report's MB")
    for is_whole in (False, True):
        with TemporaryDirectory() as scratch:
            tenth.to_csv(part := Path(scratch, "tenth.csv.gz"), index=False)
            with measured() as cost:
                run_study(
                    study := Path(scratch, "study"), file if is_whole else part, "Quantity", *RETAIL
                )
            board = leaderboard(study)
            page = round((study / "metrics/report.html").stat().st_size / 1e6, 1)
            for name in ("validation", "test"):
                rules = score_simple_rules(lines, etabli.Study(study).predictions(name))
                best = board["models"][board["best"]][name]
                scores = best["rmse"], *rules, best["bias"], best["coverage"]
                costs = round(cost.seconds), cost.megabytes, str(page)
                print_row(board["series"]["count"], board["best"], name, *scores, *costs)


if __name__ == "__main__":
    for name in sys.argv[1:] or ("simulated", "retail"):
        {"simulated": simulated, "retail": retail}[name]()
