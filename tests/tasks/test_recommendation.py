"""Recommenders learn tastes, never see the test, and are scored on the lists that users get."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

import etabli
from etabli.core.errors import EtabliError
from etabli.data.interactions.catalogue import Interactions
from etabli.estimators import ALS, EASE, ItemNeighbours
from etabli.study.child_process import in_this_process
from tests.interactions import BY_TIME, ROLES, plays
from tests.serving import serving
from tests.support import Study, hashes, public

ALL, TASK = "baseline,item_knn,ease,als,ensemble", "recommendation"
SMALL = ["models.als.params={factors: 8, regularization: 5}", "models.ease.params.alpha=30"]
pytestmark = pytest.mark.filterwarnings("ignore:deploy.refit is set")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lists")
    return Study(folder, plays(), None, ALL, [*BY_TIME, *SMALL], task=TASK).run()


def parts(made):
    test = pd.concat([made.rows("test_features"), made.rows("test_labels")], axis=1)
    return made.rows("train"), test


def pairs(rows):
    return set(zip(rows.user, rows.item, strict=True))


def test_every_kind_beats_popularity_where_users_have_tastes(trained):
    for name in ALL.split(",")[1:]:
        low, high = trained.models[name]["interval"]["ndcg"]
        assert trained.models["baseline"]["test"]["ndcg"] < low < high, name
    assert trained.best["comparison"]["baseline"]["interval"][0] > 0
    assert sum(trained.models["ensemble"]["weights"].values()) == pytest.approx(1)


@pytest.mark.parametrize("name", ALL.split(","))
def test_the_score_is_that_of_the_lists_that_the_model_gives(trained, name):
    (train, test), model = parts(trained), etabli.load(trained.folder, name)
    assert train.day.max() < test.day.min()
    new = pd.DataFrame(pairs(test) - pairs(train), columns=["user", "item"])
    chosen = new[new.user.isin(train.user)].groupby("user").item.agg(set)
    # Under other ids, the model knows nothing about these users but the history that it is given.
    lists = model.recommend(history=train.assign(user="x" + train.user)).groupby("user").item
    gains, discounts = [], 1 / np.log2(np.arange(2, 12))
    for user, items in chosen.items():
        hits = lists.get_group(f"x{user}").isin(items).to_numpy()
        gains.append(hits @ discounts / discounts[: len(items)].sum())
    assert trained.board["rows"]["users"] == len(chosen)
    assert trained.models[name]["test"]["ndcg"] == pytest.approx(np.mean(gains), abs=2e-3)


@pytest.mark.slow
def test_the_items_of_the_test_change_no_model(study, trained):
    rows = plays()
    is_test = rows.day >= parts(trained)[1].day.min()
    rows.loc[is_test, "item"] = np.roll(rows.item[is_test], 7)
    other = study(rows, None, ALL, [*BY_TIME, *SMALL], task=TASK).run()
    ours, theirs = (hashes(made.folder / "models", "model.*") for made in (trained, other))
    assert len(ours) == 4 and ours == theirs
    for name, entry in trained.models.items():
        assert other.models[name]["validation"] == entry["validation"]
        assert other.models[name]["test"] != entry["test"]


@pytest.mark.slow
@pytest.mark.parametrize("has_time", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_with_the_items_shuffled_among_users_no_model_beats_the_baseline(study, seed, has_time):
    rows = plays(500, 120, seed=seed)
    rows["item"] = np.random.default_rng(seed).permutation(rows.item)
    rows, settings = (rows, BY_TIME) if has_time else (rows.drop(columns="day"), ROLES)
    made = study(rows, None, ALL, settings, task=TASK).run()
    for name in ALL.split(",")[1:]:
        assert made.models[name]["comparison"]["baseline"]["interval"][0] <= 0, name


def test_without_a_time_each_users_items_are_split_and_repeats_stay_together(study):
    train, test = parts(study(plays()[["user", "item"]], None, "ease", ROLES, task=TASK).prepare())
    assert not pairs(train) & pairs(test) and set(test.user) <= set(train.user)
    assert len(pairs(test)) / len(pairs(plays())) == pytest.approx(0.2, abs=0.02)


def test_init_finds_the_task_and_splits_by_the_time_that_the_rows_have(study):
    made = study(plays(), settings=ROLES, task=TASK, acts=True)
    assert made.settings.split.time == "day" and list(made.settings.models) == ALL.split(",")
    assert made.set("split.time=null").prepare().flagged("time_order") == ["day"]


@pytest.mark.parametrize("ending", [".0", ",0"])
def test_ids_are_text_and_rows_with_no_user_are_counted(study, ending):
    rows = plays().assign(item=lambda rows: rows.item.str[1:] + ending, kept=1)
    rows.loc[:4, "user"], rows.loc[10:19, "kept"] = None, 0
    rows.loc[30:40, "user"] = "7"
    made = study(rows, None, "item_knn", [*BY_TIME, "data.where=kept = 1"], task=TASK).prepare()
    train, test = parts(made)
    assert len(train) + len(test) == len(rows) - 15 and {"7", "0007"} <= set(train.user)
    assert "0" in set(train.item) and "Left out 5 rows with no user" in str(made.explanation)


def test_own_items_come_back_only_with_reorders(study, trained):
    lists = etabli.load(trained.folder).recommend()
    assert list(lists) == ["user", "rank", "item", "score", "method"] and len(lists) == 1_500
    assert not pairs(lists) & pairs(plays())
    assert lists.groupby("user").score.is_monotonic_decreasing.all()
    made = study(plays(), None, "ease", [*BY_TIME, "data.reorders=true"], task=TASK).run()
    assert len(pairs(etabli.load(made.folder).recommend()) & pairs(plays())) > 500


def test_a_new_user_gets_a_list_from_a_history_or_else_the_popular_items(trained, tmp_path):
    model = etabli.load(trained.folder, "ensemble")
    (history := tmp_path / "history.csv").write_text("ITEM;User\ni1;ann\ni7;ann\ni13;ann\nodd;bo\n")
    (users := tmp_path / "users.txt").write_text("0007\nann\nbo\ncy\n")
    with pytest.warns(UserWarning, match="Left out 1 row of the history.*'odd'"):
        lists = model.recommend(users, history, n=3).groupby("user", sort=False)
    methods = {"0007": "ensemble", "ann": "ensemble", "bo": "popular", "cy": "popular"}
    assert list(lists.method.first().items()) == list(methods.items())
    assert all(int(item[1:]) % 6 == 1 for item in lists.get_group("ann").item)
    popular = etabli.load(trained.folder, "baseline").recommend(["cy"], n=3)
    assert list(lists.get_group("cy").item) == list(popular.item)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n": 101}, "ask for 1 to 100"),
        ({"users": []}, "no user"),
        ({"users": pd.DataFrame({"a": [1], "b": [2]})}, "no column 'user'"),
        ({"history": pd.DataFrame({"user": ["a"]})}, "item"),
    ],
)
def test_a_bad_request_is_refused(trained, arguments, message):
    with pytest.raises(EtabliError, match=message):
        etabli.load(trained.folder).recommend(**arguments)


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        (plays(), ["models.ease.params.max_items=50"], "60 items are over its limit of 50"),
        (plays(), ["data.item=itme"], "data.item.*'itme'"),
        (plays(), ["data.item=user"], "is the user too"),
        (plays().drop_duplicates("user"), [], "no user can be scored"),
    ],
)
def test_a_study_that_cannot_work_is_refused(study, rows, settings, message):
    with pytest.raises(EtabliError, match=message):
        study(rows, None, "ease", [*BY_TIME, *settings], task=TASK).run()


def test_the_server_takes_users_and_histories(trained):
    model = etabli.load(trained.folder)
    rows = [{"user": "0003"}, {"user": "ann", "item": "i1"}, {"user": "cy"}]
    with serving(model) as client:
        found = pd.DataFrame(
            client.post("/recommend?n=2", json={"rows": rows}).json()["predictions"]
        )
        refused = client.post("/recommend", json={"rows": [{"user": "a"}, {"user": None}]})
        assert "0003" not in client.get("/openapi.json").text
    expected = model.recommend(["0003", "ann", "cy"], pd.DataFrame(rows[1:2]), 2)
    pd.testing.assert_frame_equal(found[list(expected)], expected)
    assert list(found.warnings.map(len)) == [0, 0, 0, 0, 1, 1]
    assert refused.status_code == 422 and refused.json()["errors"][0]["row"] == 1


@pytest.mark.slow
def test_compare_scores_the_test_as_the_leaderboard_does(trained):
    with in_this_process():
        found = etabli.Study(trained.folder).compare("baseline", "ease")
    scores = [trained.models[name]["test"]["ndcg"] for name in ("baseline", "ease")]
    assert [found["a"], found["b"]] == pytest.approx(scores)
    assert found["rows"] == trained.board["rows"]["users"]
    strangers = plays().assign(user=lambda rows: "x" + rows.user, day=pd.Timestamp("2030"))
    with in_this_process(), pytest.raises(EtabliError, match="ids are written as in training"):
        etabli.Study(trained.folder).compare("baseline", "ease", strangers)


@pytest.mark.slow
def test_the_report_has_short_histories_apart_and_examples_with_reasons(trained):
    page = (trained.draw().folder / "metrics/report.html").read_text("utf-8")
    assert "1 to 4" in page and "because of" in page
    examples = pd.read_csv(trained.folder / "metrics/listings/examples.csv", dtype=str)
    own = parts(trained)[0].groupby("user").item.agg(set)
    for user, reasons in zip(examples.user, examples["because of"], strict=True):
        assert set(reasons.replace(" and ", ", ").split(", ")) <= own[user]


@pytest.mark.slow
def test_a_refit_knows_the_items_that_only_the_test_has(study):
    rows = plays()
    rows.loc[rows.index[-60:], "item"] = "launch"
    made = study(rows, None, "item_knn,ease,ensemble", BY_TIME, task=TASK).run()
    assert "launch" not in set(etabli.load(made.folder).recommend().item)
    assert etabli.load(made.refit().folder).recommend(["cy"], n=1).item.item() == "launch"


def test_als_learns_from_a_small_table_with_its_default_penalty(study):
    made = study(plays(), None, "baseline,item_knn,als", BY_TIME, task=TASK).run()
    scores = {name: entry["validation"]["ndcg"] for name, entry in made.models.items()}
    assert scores["als"] > 0.9 * scores["item_knn"] > scores["baseline"]


def test_a_movielens_file_is_split_by_its_unnamed_unix_times(study, tmp_path):
    seconds = (rows := plays()).day.astype("datetime64[s]").astype(int)
    lines = (
        f"{int(u)}::{i[1:]}::4::{t}\n"
        for u, i, t in zip(rows.user, rows.item, seconds, strict=True)
    )
    (file := tmp_path / "ratings.dat").write_text("".join(lines))
    made = study(file, settings=["data.user=column_1", "data.item=column_2"], task=TASK, acts=True)
    assert made.settings.split.time == "column_4"


def test_an_item_with_a_weight_of_zero_is_not_recommended_again(study):
    rows = plays().drop_duplicates(["user", "item"]).assign(rating=lambda r: r.index % 5 + 1)
    settings = [*BY_TIME, "data.derive={liked: CAST(rating >= 3 AS INT)}", "data.weight=liked"]
    made = study(rows, None, ALL, settings, task=TASK).run()
    assert not pairs(etabli.load(made.folder, "ensemble").recommend()) & pairs(rows)


def test_a_request_gives_each_user_the_list_that_it_gives_alone(study):
    rows, long = plays().assign(rating=5), 2**60 + 1
    rows["item"] = [str(long + int(item[1:])) for item in rows.item]
    made = study(rows, None, "item_knn", [*BY_TIME, "data.where=rating >= 2"], task=TASK).run()
    asked = [{"user": user, "item": long + 3} for user in ["ann", *rows.user.unique()[:20]]]
    asked += [{"user": "bo"}, {"user": "cy", "item": long, "rating": 5, "day": "2031-01-01"}]
    with serving(model := etabli.load(made.folder)) as client:
        together = client.post("/recommend", json={"rows": asked}).json()["predictions"]
        alone = [client.post("/recommend", json={"rows": [row]}).json() for row in asked]
        nested = client.post("/recommend", json={"rows": [{"user": "a", "item": [1]}]})
    assert together == [row for reply in alone for row in reply["predictions"]]
    assert together[0]["method"] == "item_knn" and nested.status_code == 422
    with pytest.warns(UserWarning, match="data.where leaves out 1 row"):
        disliked = model.recommend(history={"user": ["ann"], "item": [long], "rating": [1]})
    assert set(disliked.method) == {"popular"}


@pytest.mark.slow
def test_compare_tells_repeats_from_copies_without_a_time(study):
    rows = plays()[["user", "item"]]
    made = study(rows, None, "baseline,ease", [*ROLES, "data.reorders=true"], task=TASK).run()
    scores = [made.models[name]["test"]["ndcg"] for name in ("baseline", "ease")]
    with in_this_process():
        for data in (None, rows.sample(frac=1, random_state=0)):
            found = etabli.Study(made.folder).compare("baseline", "ease", data)
            assert [found["a"], found["b"]] == pytest.approx(scores)
        with pytest.raises(EtabliError, match="can't be told from a copy"):
            etabli.Study(made.folder).compare("baseline", "ease", rows[-300:])


def test_ease_is_a_ridge_regression_of_each_item_on_the_others():
    X = (np.random.default_rng(0).random((80, 7)) < 0.4).astype(np.float32)
    matrix = sparse.csr_matrix(X)
    weights = EASE(alpha=3).fit(Interactions(matrix, np.zeros(matrix.nnz))).weights_
    expected = Ridge(3, fit_intercept=False).fit(X[:, 1:], X[:, 0]).coef_
    assert weights[:, 0] == pytest.approx([0, *expected], abs=1e-5)


@pytest.mark.parametrize("model", [EASE(), ItemNeighbours(), ALS(4, random_state=0)], ids=repr)
def test_a_list_does_not_depend_on_who_else_is_asked_for(model):
    rng = np.random.default_rng(0)
    matrix = sparse.csr_matrix((rng.random((50, 30)) < 0.2).astype(np.float32))
    together = model.fit(X := Interactions(matrix, rng.random(matrix.nnz))).rank(X, False)
    alone = model.rank(Interactions(matrix[:1], X.ages[: matrix.indptr[1]]), False)
    assert alone.toarray() == pytest.approx(together[:1].toarray(), abs=1e-5)


@pytest.mark.slow
def test_online_retail(study):
    settings = ["data.user=CustomerID", "data.item=StockCode", "data.where=Quantity > 0"]
    settings += ["split.time=InvoiceDate", "split.test_from=2011-11-09", "validation.folds=3"]
    made = study(public("online_retail.csv.gz"), settings=settings, task=TASK).run()
    assert made.board["rows"]["users"] == 1_295 and made.best["test"]["ndcg"] >= 0.11
