"""AutoGluon on train.csv, answering held_out.csv. Runs beside them, in its own environment."""

import json
import sys

import pandas as pd


def main(target: str, task: str, options: str) -> None:
    from autogluon.tabular import TabularPredictor

    train, held_out = pd.read_csv("train.csv"), pd.read_csv("held_out.csv").drop(columns=target)
    # It is told the score that it is judged by.
    problem, metric = "regression", "r2"
    if task == "classification":
        is_binary = train[target].nunique() == 2
        problem, metric = (
            ("binary", "roc_auc") if is_binary else ("multiclass", "roc_auc_ovr_macro")
        )
    predictor = TabularPredictor(target, problem, metric, path="autogluon")
    predictor.fit(train, **json.loads(options))
    if task == "classification":
        answers = predictor.predict_proba(held_out).add_prefix("probability_")
    else:
        answers = predictor.predict(held_out).to_frame("prediction")
    answers.to_csv("theirs.csv", index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
