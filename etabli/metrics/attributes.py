"""The attribute inference attack: guessing a row's group from a model's outputs for it."""

import numpy as np
import pandas as pd

from etabli.metrics.classification import Ranking
from etabli.metrics.inputs import InferredGroups
from etabli.metrics.registry import measure
from etabli.metrics.weighted import Scorer

FOLDS, MOST_LEAVES, FEWEST_IN_LEAF = 3, 16, 10
MOST_GROUPS, FEWEST_ROWS = 10, 2 * FOLDS


def make_attribute_scorer(outputs: np.ndarray, groups: pd.Series) -> Scorer:
    """Return a scorer of how well the rows' groups can be guessed from the model's outputs.

    The attacker knows the outputs and the groups of other rows, and fits a small decision tree to
    them by cross-validation. The score is NaN if there are no two groups to tell apart.
    """
    from sklearn.model_selection import StratifiedKFold
    from sklearn.tree import DecisionTreeClassifier

    sizes = groups.value_counts()
    # The groups that are too small or too many to be guessed share the code -1.
    codes = sizes.index[sizes >= FEWEST_ROWS][:MOST_GROUPS].get_indexer(groups)
    if len(np.unique(codes)) < 2:
        return lambda weights: {"attribute_auc": np.full(weights.shape[1], np.nan)}
    matrix = pd.DataFrame(outputs).rank().to_numpy()  # ranks stay distinct in single precision
    guesses = np.zeros((len(codes), codes.max() + 2))
    for train, held_out in StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(
        matrix, codes.clip(0)
    ):
        tree = DecisionTreeClassifier(
            max_leaf_nodes=MOST_LEAVES, min_samples_leaf=FEWEST_IN_LEAF, random_state=0
        ).fit(matrix[train], codes[train])
        guesses[np.ix_(held_out, tree.classes_)] = tree.predict_proba(matrix[held_out])
    rankings = [Ranking(codes == code, guesses[:, code]) for code in range(codes.max() + 1)]
    return lambda weights: measure(InferredGroups([ranking(weights) for ranking in rankings]))
