"""Fair or private models compared with plain ones. The argument is `fairness` or `privacy`."""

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
    """Return the settings for a plain boosting model, and for one with each fairness method."""
    fair = (
        f"models.{way}={{kind: gradient_boosting, fairness: {{group: {group}, method: {way}}}}}"
        for way in ("reweight", "thresholds")
    )
    # The plain model is rewritten too, so that all three have the same hyperparameters.
    return "models.gradient_boosting={kind: gradient_boosting}", *fair


def models_of(study: Path, *options: object, settings: tuple[str, ...]) -> dict[str, Any]:
    """Create and run a study, print its time, and return its leaderboard's entries by model."""
    seconds = cli(init(study, *options, settings=settings), "run")
    print_row(study.name, f"{seconds:.0f} s")
    return dict(leaderboard(study)["models"])


def fairness(scratch: Path) -> None:
    """Print the accuracy and the disparity of plain and fair models, on Adult and COMPAS."""
    boosting = "--models=gradient_boosting"
    for name, entry in models_of(
        scratch / "adult", *ADULT, boosting, settings=fair_models("sex")
    ).items():
        print_row(
            name,
            *(
                entry[part][metric]
                for part in ("validation", "test")
                for metric in ("accuracy", GAP)
            ),
        )
    options = "--data", public("compas.csv"), *COMPAS, boosting
    for name, entry in models_of(
        scratch / "compas", *options, settings=fair_models("race")
    ).items():
        largest, second, *_ = sorted(
            entry["groups"]["race"]["values"].values(), key=lambda group: -group["size"]
        )
        print_row(
            name,
            entry["test"]["accuracy"],
            max(abs(largest[rate] - second[rate]) for rate in ("tpr", "fpr")),
        )


def privacy(scratch: Path) -> None:
    """Print the scores of plain models and of private ones at ε = 1, on Adult."""
    kinds = ("logistic_regression", "mlp")
    # The categories are those of the census' codebook, all of which the training file has.
    features = adult("data").iloc[:, :-1].select_dtypes(exclude="number")
    codebook = {
        name: sorted({*cells.dropna().str.strip()} - {"?"}) for name, cells in features.items()
    }
    privacy_settings = json.dumps({"epsilon": 1, "bounds": ADULT_BOUNDS, "categories": codebook})
    private = tuple(
        f"models.private_{kind}={{kind: {kind}, privacy: {privacy_settings}}}" for kind in kinds
    )
    plain = f"--models={','.join(kinds)}"
    for name, entry in models_of(scratch / "adult", *ADULT, plain, settings=private).items():
        scores = entry["validation"]["roc_auc"], entry["test"]["roc_auc"], entry["test"]["accuracy"]
        print_row(name, entry.get("privacy", {}).get("epsilon", ""), *scores)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        for part, file in (("data", "train.csv"), ("test", "test.csv")):
            adult(part).to_csv(Path(folder, file), index=False)
        {"fairness": fairness, "privacy": privacy}[sys.argv[1]](Path(folder))
