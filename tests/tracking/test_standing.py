"""After changes, checkouts and edits in the interface, MLflow still says what is current."""

import re

import mlflow
import pytest

import etabli
from tests.support import (
    AUTHOR,
    BIN,
    cli,
    command,
    customers,
    free_port,
    mlflow_runs,
    serving,
    set_params,
    stages_run,
)

NOTE = "mlflow.note.content"


def marked(runs, tag):
    return {run.info.run_id for run in runs if run.data.tags.get(tag) == "true"}


@pytest.mark.slow
def test_one_best_what_changed_and_the_users_description(study):
    made = study(customers(), "churn", "logistic_regression,knn").run()
    first = made.logged()
    made.client.set_tag(first["logistic_regression"].info.run_id, NOTE, "Mine.")
    made.set("models.knn.params.n_neighbors=9").run().logged()
    runs = mlflow_runs(f"sqlite:///{made.folder}/mlflow.db", "test")[1]
    new, old = (run.data.tags for run in runs if run.info.run_name.startswith("knn"))
    assert (new["mlflow.runName"], old["mlflow.runName"]) == ("knn", "knn (earlier, n_neighbors=5)")
    assert (new["current"], old["current"], new["changed"]) == (
        "true",
        "false",
        "params.n_neighbors: 5 → 9",
    )
    assert new["changed"] in new[NOTE] and old[NOTE].startswith("**Not current**")

    customers(200).to_csv(made.folder / "data/raw/rows.csv", index=False)
    made.run().logged()
    runs = mlflow_runs(f"sqlite:///{made.folder}/mlflow.db", "test")[1]
    current = [run for run in runs if run.data.tags["current"] == "true"]
    assert [run.data.tags["changed"] for run in current] == ["the data"] * 2
    assert len(marked(runs, "best")) == 1 and marked(runs, "best") < marked(runs, "current")
    assert made.client.get_run(first["logistic_regression"].info.run_id).data.tags[NOTE] == "Mine."
    digests = {one.dataset.digest for run in runs for one in run.inputs.dataset_inputs}
    assert len(digests) == 4

    for run in current:
        model = made.client.get_logged_model(run.data.tags["etabli.model"].rpartition("/")[2])
        scores = {one.key: one.value for one in model.metrics}
        assert (model.name, model.tags["current"]) == (run.info.run_name, "true")
        assert scores["test_f1"] == made.models[model.name]["test"]["f1"]
    loaded = mlflow.pyfunc.load_model(f"runs:/{run.info.run_id}/model")
    assert loaded.get_raw_model().name == run.info.run_name


@pytest.mark.slow
def test_checkouts_experiments_and_deletions_in_a_browser(tmp_path, browser):
    customers().to_csv(tmp_path / "rows.csv", index=False)
    given = "--data=rows.csv", "--target=churn", "--models=logistic_regression,knn,decision_tree"
    cli("init", "churn", *given, "--set=validation.folds=2", cwd=tmp_path)
    folder, store = tmp_path / "churn", f"sqlite:///{tmp_path}/churn/mlflow.db"

    def shell(script):
        return command("bash", "-ec", script, cwd=folder, **AUTHOR)

    def current():
        runs = mlflow_runs(store, "churn")[1]
        assert len(marked(runs, "best")) == 1 and marked(runs, "best") < marked(runs, "current")
        return {run.info.run_name: run for run in runs if run.data.tags["current"] == "true"}

    def neighbours():
        return int(current()["knn"].data.params["params.n_neighbors"])

    shell("etabli run; git add .; git commit -m five")
    knn = current()["knn"]
    seconds = knn.data.metrics["training_seconds"]
    assert (knn.info.end_time - knn.info.start_time) / 1000 == pytest.approx(seconds, abs=0.002)
    assert knn.data.tags["dirty"] == "false" and seconds > 0
    shell("dvc exp run --temp --name nine -S models.knn.params.n_neighbors=9")
    assert neighbours() == 5
    assert (
        set(stages_run(shell("dvc exp apply nine; etabli run"))) <= {"track"} and neighbours() == 9
    )
    assert current()["knn"].data.tags["dirty"] == "true"
    shell("git add .; git commit -m nine; git checkout -q HEAD~1; dvc checkout")
    assert stages_run(cli("run", cwd=folder)) == [] and neighbours() == 5

    client, best = mlflow_runs(store, "churn")[0], etabli.Study(folder).best
    client.delete_run(current()[best].info.run_id)
    assert "is version 1" in cli("promote", cwd=folder) and len(current()) == 3

    shell("git checkout -q -")  # and DVC's files are still those of the other commit
    port = free_port()
    with serving(BIN / "etabli", "ui", "--port", port, cwd=folder, port=port) as log:
        assert neighbours() == 9
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.set_default_timeout(60_000)
        page.goto(link := re.search(r"http://\S+", log.read_text())[0])
        cards = page.locator("[data-testid='experiment-view-compare-runs-card']")
        lines = cards.nth(1).locator(".scatterlayer .trace .js-line")
        expected = sorted(run.data.metrics["test_f1"] for run in current().values())

        def check_first_charts():
            lines.nth(2).wait_for(state="attached")
            for number, title in enumerate(["F1 on the test", "ROC curve on the test"]):
                box = cards.nth(number).bounding_box()
                assert title in cards.nth(number).text_content()
                assert box["y"] + box["height"] <= 800 and box["width"] >= 280
            assert len(set(lines.evaluate_all("all => all.map((line) => line.style.stroke)"))) == 3
            shown = filter(None, cards.nth(0).locator(".bartext").all_text_contents())
            assert sorted(map(float, shown)) == pytest.approx(expected, abs=0.006)

        check_first_charts()
        page.reload()
        check_first_charts()
        page.get_by_role("link", name="knn", exact=True).click()
        page.get_by_text("training_seconds").first.wait_for()
        page.go_back()
        check_first_charts()
        assert page.get_by_role("link", name="knn", exact=True).count() == 1

        experiment = link.partition("/runs")[0]
        page.goto(f"{experiment}/runs/{current()['knn'].info.run_id}")
        for words in (
            "params.n_neighbors: 5 → 9",
            "not committed",
            "training rows",
            "training_seconds",
        ):
            page.get_by_text(words).first.wait_for()
        page.set_viewport_size({"width": 3000, "height": 900})  # the list draws what is in view
        page.goto(f"{experiment}/models?workflowType=machine_learning")
        for words in ("decision_tree", "logistic_regression", "test_accuracy"):
            page.get_by_text(words).first.wait_for()

        (champion,) = (run for run in mlflow_runs(store, "churn")[1] if marked([run], "champion"))
        assert client.get_model_version_by_alias("churn", "champion").run_id == champion.info.run_id
        page.goto(f"{experiment}/models/{champion.data.tags['etabli.model'].rpartition('/')[2]}")
        page.set_viewport_size({"width": 1280, "height": 800})
        for words in ("training rows", "test rows", "v1"):
            page.get_by_text(words).first.wait_for()


@pytest.mark.slow
def test_a_server_gets_earlier_names_and_the_champions_marks(tmp_path):
    port = free_port()
    uri = f"http://127.0.0.1:{port}"
    customers().to_csv(tmp_path / "rows.csv", index=False)
    given = "--data=rows.csv", "--target=churn", "--models=logistic_regression"
    cli(
        "init",
        "churn",
        *given,
        "--set=validation.folds=2",
        f"--set=tracking.uri={uri}",
        cwd=tmp_path,
    )
    folder = tmp_path / "churn"
    words = BIN / "mlflow", "server", "--port", port, "--workers", 1
    with serving(*words, "--backend-store-uri", "sqlite:///s.db", cwd=tmp_path, port=port):

        def champions():
            runs = mlflow_runs(uri, "churn")[1]
            return {run.info.run_name: run.data.tags.get("champion") for run in runs}

        for value in (10.0, 5.0):
            set_params(folder, f"models.logistic_regression.params.C={value}")
            cli("run", cwd=folder)
            cli("promote", cwd=folder)
        assert champions() == {
            "logistic_regression": "true",
            "logistic_regression (earlier, C=10.0)": "false",
        }
        cli("rollback", cwd=folder)
        cli("restore", 1, cwd=folder)
        assert champions() == {
            "logistic_regression": "true",
            "logistic_regression (earlier, C=5.0)": "false",
        }
        client = mlflow_runs(uri, "churn")[0]
        version = client.get_model_version_by_alias("churn", "champion")
        model = client.get_logged_model(version.source.rpartition("/")[2])
        assert model.tags["mlflow.modelVersions"] == '[{"name": "churn", "version": 1}]'
        assert {metric.dataset_name for metric in model.metrics} == {"training rows", "test rows"}
