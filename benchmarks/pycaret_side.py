"""The Adult study in PyCaret, with its defaults. Runs in PyCaret's own environment."""

import json
import sys

import pandas as pd

MODELS = ["dummy", "lr", "knn", "nb", "dt", "rf", "lightgbm"]


def main(train_file: str, test_file: str) -> None:
    """Compare the models in PyCaret, score each on the test, and print the best one's AUC."""
    from pycaret.classification import compare_models, predict_model, pull, setup

    train, test = pd.read_csv(train_file), pd.read_csv(test_file)
    options = {"fold": 5, "n_jobs": 2, "session_id": 0, "index": False, "verbose": False}
    setup(
        train, target="income", test_data=test, normalize=True, normalize_method="minmax", **options
    )
    scores = []
    for model in compare_models(MODELS, sort="AUC", n_select=len(MODELS), verbose=False):
        predict_model(model, verbose=False)
        scores.append(float(pull()["AUC"].iloc[0]))
    print(json.dumps(scores[0]))


if __name__ == "__main__":
    main(*sys.argv[1:])
