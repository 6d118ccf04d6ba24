"""Models under a constraint, beside the plain ones: `fairness` or `privacy`."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.adult import adult
from benchmarks.measuring import cli, init, leaderboard, print_row
from benchmarks.tables import public

GAP = "equalized_odds_gap"
ADULT = "--data=train.csv", "--test=test.csv", "--target=income"
ADULT_BOUNDS = {
    "age": [16, 90],
    "fnlwgt": [0, 1_500_000],
    "education_num": [1, 16],
    "capital_gain": [0, 100_000],
    "capital_loss": [0, 5_000],
    "hours_per_week": [0, 100],
}
COMPAS = "--target=two_year_recid", "--set=data.ignore=[is_recid, decile_score, score_text]"


def fair_models(group: str) -> tuple[str, ...]:
    fair = (
        f"models.{way}={{kind: gradient_boosting, fairness: {{group: {group}, method: {way}}}}}"
        for way in ("reweight", "thresholds")
    )
    return "models.gradient_boosting={kind: gradient_boosting}", *fair  # all with the same params


def models_of(study: Path, *options: object, settings: tuple[str, ...]) -> dict[str, Any]:
    seconds = cli(init(study, *options, settings=settings), "run")
    print_row(study.name, f"{seconds:.0f} s")
    return dict(leaderboard(study)["models"])


def fairness(scratch: Path) -> None:
    boosting = "--models=gradient_boosting"
    for name, one in models_of(
        scratch / "adult", *ADULT, boosting, settings=fair_models("sex")
    ).items():
        print_row(
            name, *(one[part][m] for part in ("validation", "test") for m in ("accuracy", GAP))
        )
    given = "--data", public("compas.csv"), *COMPAS, boosting
    for name, one in models_of(scratch / "compas", *given, settings=fair_models("race")).items():
        a, b, *_ = sorted(one["groups"]["race"]["values"].values(), key=lambda own: -own["size"])
        print_row(name, one["test"]["accuracy"], max(abs(a[r] - b[r]) for r in ("tpr", "fpr")))


def privacy(scratch: Path) -> None:
    kinds = ("logistic_regression", "mlp")
    # The categories are those of the census' codebook, all of which the training file has.
    features = adult("data").iloc[:, :-1].select_dtypes(exclude="number")
    codebook = {
        name: sorted({*cells.dropna().str.strip()} - {"?"}) for name, cells in features.items()
    }
    stated = json.dumps({"epsilon": 1, "bounds": ADULT_BOUNDS, "categories": codebook})
    private = tuple(f"models.private_{k}={{kind: {k}, privacy: {stated}}}" for k in kinds)
    plain = f"--models={','.join(kinds)}"
    for name, one in models_of(scratch / "adult", *ADULT, plain, settings=private).items():
        scores = one["validation"]["roc_auc"], one["test"]["roc_auc"], one["test"]["accuracy"]
        print_row(name, one.get("privacy", {}).get("epsilon", ""), *scores)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        for part, file in (("data", "train.csv"), ("test", "test.csv")):
            adult(part).to_csv(Path(folder, file), index=False)
        {"fairness": fairness, "privacy": privacy}[sys.argv[1]](Path(folder))
