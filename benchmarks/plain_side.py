"""The Adult study as one would script it with scikit-learn: no tracking, intervals or figures."""

import json
import sys

import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import BernoulliNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

MODELS = {
    "baseline": DummyClassifier(),
    "logistic_regression": LogisticRegression(C=10.0, max_iter=2000),
    "knn": KNeighborsClassifier(5),
    "naive_bayes": BernoulliNB(),
    "decision_tree": DecisionTreeClassifier(max_depth=10, min_samples_leaf=5, random_state=0),
    "random_forest": RandomForestClassifier(100, min_samples_leaf=2, random_state=0),
    "gradient_boosting": HistGradientBoostingClassifier(random_state=0),
}


def main(train_file: str, test_file: str) -> None:
    """Cross-validate and fit each model, and print the test AUC of the best on validation."""
    train, test = pd.read_csv(train_file), pd.read_csv(test_file)
    labels, test_labels = (side.pop("income") == ">50K" for side in (train, test))
    encoder = make_column_transformer(
        (MinMaxScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    folds, scores = StratifiedKFold(5, shuffle=True, random_state=0), {}
    for name, model in MODELS.items():
        pipeline = make_pipeline(encoder, model)
        fold_scores = cross_val_score(
            pipeline, train, labels, cv=folds, scoring="roc_auc", n_jobs=2
        )
        probabilities = pipeline.fit(train, labels).predict_proba(test)[:, 1]
        scores[name] = fold_scores.mean(), roc_auc_score(test_labels, probabilities)
    print(json.dumps(max(scores.values())[1]))


if __name__ == "__main__":
    main(*sys.argv[1:])
