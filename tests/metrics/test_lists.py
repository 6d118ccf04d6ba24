"""The metrics of recommended lists agree with a worked example, and with scikit-learn."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import ndcg_score

from etabli.metrics.lists import Judged, take_best
from etabli.metrics.weighted import score_unweighted


def judged(scores, relevant, chosen=None):
    chosen = relevant.sum(axis=1) if chosen is None else np.array(chosen)
    return Judged.of(sparse.csr_matrix(scores), sparse.csr_matrix(relevant), chosen)


def test_a_worked_example():
    scores, relevant = np.zeros((3, 20)), np.zeros((3, 20), int)
    scores[:2, :12], scores[2, 10:13] = np.arange(12, 0, -1), [3, 2, 1]
    relevant[0, [0, 2, 11]] = relevant[1, 10] = relevant[2, 11] = 1
    # The third user also chose an item that the catalogue lacks.
    found = score_unweighted(judged(scores, relevant, [3, 1, 2]), 3)
    second = 1 / np.log2(3)
    assert found == pytest.approx(
        {
            "ndcg": ((1 + 1 / 2) / (1 + second + 1 / 2) + 0 + second / (1 + second)) / 3,
            "recall": (2 / 3 + 0 + 1 / 2) / 3,
            "hit_rate": 2 / 3,
            "catalogue_coverage": 13 / 20,
        }
    )


@pytest.mark.parametrize("seed", range(5))
def test_ndcg_is_that_of_scikit_learn_for_any_weights(seed):
    rng = np.random.default_rng(seed)
    scores, relevant = rng.random((40, 50)), rng.random((40, 50)) < rng.random((40, 1)) / 2
    relevant[:, 0], weights = True, rng.integers(3, size=40)
    found = judged(scores, relevant.astype(int))(weights[:, None].astype(float))["ndcg"]
    assert found == pytest.approx([ndcg_score(relevant, scores, k=10, sample_weight=weights)])


def test_a_tie_goes_to_the_first_item_and_a_short_list_is_padded():
    items, scores = take_best(sparse.csr_matrix([[0, 2, 5, 2], [0, 0, 0, 1], [0, 0, 0, 0]]), 2)
    assert items.tolist() == [[2, 1], [3, -1], [-1, -1]]
    assert scores.tolist() == [[5, 2], [1, 0], [0, 0]]
