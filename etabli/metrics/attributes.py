"""How well a row's group can be inferred from a model's outputs for it."""

import numpy as np
import pandas as pd

from etabli.metrics.classification import Ranking
from etabli.metrics.inputs import InferredGroups
from etabli.metrics.registry import measure
from etabli.metrics.weighted import Scorer

FOLDS, MOST_LEAVES, FEWEST_IN_LEAF = 3, 16, 10
MOST_GROUPS, FEWEST_ROWS = 10, 2 * FOLDS


def attribute_scorer(outputs: np.ndarray, groups: pd.Series) -> Scorer:
    """The attacker knows the outputs and the groups of other rows, and learns a small tree."""
    from sklearn.model_selection import StratifiedKFold
    from sklearn.tree import DecisionTreeClassifier

    sizes = groups.value_counts()
    # The groups that are too small or too many to be guessed share the code -1.
    codes = sizes.index[sizes >= FEWEST_ROWS][:MOST_GROUPS].get_indexer(groups)
    if len(np.unique(codes)) < 2:
        return lambda weights: {"attribute_auc": np.full(weights.shape[1], np.nan)}
    matrix = pd.DataFrame(outputs).rank().to_numpy()  # which single precision tells apart
    guesses = np.zeros((len(codes), codes.max() + 2))
    for known, asked in StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(
        matrix, codes.clip(0)
    ):
        tree = DecisionTreeClassifier(
            max_leaf_nodes=MOST_LEAVES, min_samples_leaf=FEWEST_IN_LEAF, random_state=0
        ).fit(matrix[known], codes[known])
        guesses[np.ix_(asked, tree.classes_)] = tree.predict_proba(matrix[asked])
    rankings = [Ranking(codes == one, guesses[:, one]) for one in range(codes.max() + 1)]
    return lambda weights: measure(InferredGroups([one(weights) for one in rankings]))
