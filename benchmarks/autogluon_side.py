"""AutoGluon's defaults on a study's split. Runs in the study, in AutoGluon's own environment."""

import json
import time
from pathlib import Path

import pandas as pd


def main() -> None:
    start = time.perf_counter()
    from autogluon.tabular import TabularPredictor
    from sklearn.metrics import r2_score, roc_auc_score

    plan = json.loads(Path("data/processed/plan.json").read_bytes())
    target, classes = plan["table"]["target"], plan["classes"]
    train, test, labels = (
        pd.read_parquet(f"data/split/{part}.parquet").reset_index(drop=True)
        for part in ("train", "test_features", "test_labels")
    )
    train = train[[*plan["features"], target]]
    for side in (train, test):
        for name in side.select_dtypes("string"):
            side[name] = side[name].astype(object).where(side[name].notna(), None)

    # It is told the score that it is judged by, as our ranking is.
    problem, metric = {0: ("regression", "r2"), 2: ("binary", "roc_auc")}.get(
        len(classes), ("multiclass", "roc_auc_ovr_macro")
    )
    predictor = TabularPredictor(target, problem, metric, path="autogluon").fit(train)
    if classes:
        truth = pd.get_dummies(labels[target])[classes]
        score = roc_auc_score(truth, predictor.predict_proba(test)[classes])
    else:
        score = r2_score(labels[target], predictor.predict(test))
    result = {
        "score": score,
        "seconds": time.perf_counter() - start,
        "models": predictor.model_names(),
    }
    Path("autogluon.json").write_text(json.dumps(result), "utf-8")


if __name__ == "__main__":
    main()
