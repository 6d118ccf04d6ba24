"""AutoGluon's side of the comparison. It runs in AutoGluon's environment, in the data's folder."""

import json
import sys

import pandas as pd


def main(target: str, task: str, options: str) -> None:
    """Train AutoGluon on train.csv, and write its predictions for held_out.csv to theirs.csv."""
    from autogluon.tabular import TabularPredictor

    train, held_out = pd.read_csv("train.csv"), pd.read_csv("held_out.csv").drop(columns=target)
    # AutoGluon optimises the metric that the benchmark scores it by.
    problem, metric = "regression", "r2"
    if task == "classification":
        is_binary = train[target].nunique() == 2
        problem, metric = (
            ("binary", "roc_auc") if is_binary else ("multiclass", "roc_auc_ovr_macro")
        )
    predictor = TabularPredictor(target, problem, metric, path="autogluon")
    predictor.fit(train, **json.loads(options))
    if task == "classification":
        predictions = predictor.predict_proba(held_out).add_prefix("probability_")
    else:
        predictions = predictor.predict(held_out).to_frame("prediction")
    predictions.to_csv("theirs.csv", index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
