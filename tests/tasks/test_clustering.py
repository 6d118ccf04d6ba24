from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score, pairwise_distances, silhouette_samples

import etabli
from etabli.core.errors import EtabliError
from etabli.estimators.kmedoids import KMedoids
from etabli.estimators.moment_mixture import MomentMixture
from etabli.metrics.row_scores import silhouettes
from etabli.metrics.unsupervised import make_agreement_scorer
from etabli.metrics.weighted import score_unweighted
from etabli.models.catalogue import kinds_for
from tests.support import hashes

MEANS = np.array([[0, 0, 0, 0], [4, 0, 1, 0], [0, 5, 0, -2]])
WEIGHTS = np.array([0.5, 0.3, 0.2])


def mixture(rows, seed=0, spread=1.0):
    rng = np.random.default_rng(seed)
    labels = rng.choice(3, rows, p=WEIGHTS)
    return MEANS[labels] + rng.normal(0, spread, (rows, 4)), labels


def blobs():
    points, labels = mixture(240, spread=0.2)
    return pd.DataFrame(points * 100, columns=list("abcd")).assign(
        kind=np.array(list("xyz"))[labels]
    )


@given(
    seed=st.integers(0, 10**6),
    k=st.integers(1, 4),
    metric=st.sampled_from(["euclidean", "manhattan"]),
)
def test_no_single_swap_improves_the_medoids(seed, k, metric):
    points = np.random.default_rng(seed).integers(0, 9, (11, 2)).astype(float)
    distances = pairwise_distances(points, metric=metric)
    model = KMedoids(k, metric, n_init=1, random_state=seed).fit(points)
    found = set(model.medoid_indices_)
    costs = {one: distances[list(one)].min(axis=0).sum() for one in combinations(range(11), k)}
    assert model.inertia_ == pytest.approx(costs[tuple(sorted(found))])
    assert model.inertia_ <= min(c for one, c in costs.items() if len(found - set(one)) <= 1) + 1e-6


def test_medoids_from_samples_cover_all_rows():
    points, labels = mixture(5000, spread=0.3)
    model = KMedoids(3, max_rows=200, random_state=0).fit(points)
    assert adjusted_rand_score(labels, model.labels_) > 0.99
    assert (points[model.medoid_indices_] == model.cluster_centers_).all()


def test_moments_recover_a_mixture_better_with_more_rows():
    def errors(rows, seed):
        model = MomentMixture(3, random_state=0).fit(mixture(rows, seed)[0])
        order = min(
            map(list, permutations(range(3))), key=lambda o: np.abs(model.means_[o] - MEANS).sum()
        )
        return np.abs(model.means_[order] - MEANS).max(), np.abs(
            model.weights_[order] - WEIGHTS
        ).max()

    small, medium, large = (
        np.mean([errors(n, s) for s in range(5)], axis=0) for n in (500, 5000, 50_000)
    )
    assert (
        (medium < small / 2).all() and (large < medium / 2).all() and (large < [0.05, 0.01]).all()
    )


def test_moments_refuse_more_components_than_dimensions():
    points = mixture(200)[0]
    with pytest.raises(EtabliError, match="can't identify 5 components in data that varies in 4"):
        MomentMixture(5).fit(np.column_stack([points, 2 * points]))


def test_scores_agree_with_scikit_learn():
    points, labels = mixture(150)
    clusters = np.append(np.random.default_rng(0).permutation(labels[:149]) // 2 + labels[:149], 9)
    np.testing.assert_allclose(
        silhouettes(points, clusters), silhouette_samples(points, clusters), atol=1e-6
    )
    known = pd.Series(labels).where(np.arange(150) >= 30)
    found = score_unweighted(make_agreement_scorer(known, clusters), 150)["adjusted_rand"]
    assert found == pytest.approx(adjusted_rand_score(labels[30:], clusters[30:]))


@pytest.mark.parametrize("kind", kinds_for("clustering"))
def test_each_kind_finds_the_number_of_clusters(study, kind):
    table = blobs()
    settings = [
        "preprocess.scale=none" if kind == "moments" else "seed=0",
        f"models.{kind}.params.max_clusters=5",
    ]
    made = study(table, "kind", kind, settings, task="clustering").run()
    assert made.best["n_clusters"] == 3 and made.best["test"]["adjusted_rand"] == 1
    assert made.best["validation"]["silhouette"] > 0.7
    clusters = etabli.load(made.folder).predict(table)
    assert dict(zip(table.kind, clusters, strict=True)) == {"x": 0, "y": 1, "z": 2}  # by size


@pytest.mark.slow
def test_profiles_are_in_the_users_units_and_em_only_climbs(study):
    made = study(blobs(), None, "gaussian_mixture", task="clustering").run().draw()
    profile = pd.read_csv(
        made.folder / "metrics/listings/clusters_gaussian_mixture.csv", index_col=0
    )
    assert float(profile.loc["b", "cluster 2"]) == pytest.approx(500, abs=15)
    assert profile.loc["kind"].tolist() == ["x (100%)", "y (100%)", "z (100%)"]
    curve = made.json("models/trained/gaussian_mixture/training.json")["loss_curve"][
        "log-likelihood"
    ]
    assert (np.diff(curve) >= -1e-9).all()
    drawn = set(hashes(made.folder / "metrics/figures/gaussian_mixture"))
    assert drawn == {"map.png", "elbow.png", "profiles.png", "loss.png"}


@pytest.mark.slow
def test_text_clusters_by_topic(study):
    topics = {
        "food": "soup bread salt oven butter flour",
        "sky": "star orbit comet moon planet light",
    }
    rng = np.random.default_rng(0)
    rows = [
        (t, "the " + " and ".join(rng.choice(w.split(), 5)))
        for t, w in topics.items()
        for _ in range(60)
    ]
    made = (
        study(pd.DataFrame(rows, columns=["topic", "text"]), "topic", task="clustering")
        .run()
        .draw()
    )
    assert made.best["n_clusters"] == 2 and made.best["test"]["adjusted_rand"] == 1
    words = made.json("metrics/tables.json")["models"]["kmeans"]["profiles"]["columns"]["text"][
        "values"
    ]
    found = {frozenset(one.split(", ")[:6]) for one in words}
    assert found == {frozenset(one.split()) for one in topics.values()}


def test_a_search_and_another_librarys_estimator(study):
    birch = "{kind: sklearn.cluster.Birch, params: {n_clusters: 3, threshold: 0.1}}"
    models = f"models={{a: {{kind: kmeans, search: {{trials: 10}}}}, b: {birch}}}"
    made = study(blobs(), "kind", settings=[models, "validation.folds=2"], task="clustering").run()
    assert [one["n_clusters"] for one in made.models.values()] == [3, 3]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("models.kmeans.params.n_clusters=bic", "bic needs a likelihood"),
        ("models.kmeans.params.n_clusters=many", "silhouette, bic"),
        ("models.kmeans.params.n_clusters=500", "500 clusters are more than"),
        ("models.kmeans={kind: sklearn.cluster.DBSCAN}", "has no predict"),
        ("models.kmeans={kind: moments, params: {n_clusters: 6}}", "can't identify 6"),
        ("validation.metric=adjusted_rand", "can't rank clustering"),
    ],
)
def test_refusals(study, setting, message):
    with pytest.raises(EtabliError, match=message):
        study(blobs(), "kind", "kmeans", [setting], task="clustering").run()
