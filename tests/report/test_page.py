import pandas as pd
import pytest

from tests.support import Study, customers, hashes, spending

HOSTILE = '</script><img src=x onerror="window.broken=1">$a_b$'


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    table = customers(400).replace({"churn": {"yes": HOSTILE}, "region": {"north": HOSTILE}})
    table = table.assign(refund=table.churn).rename(columns={"age": "<b>age</b>"})
    settings = [
        "data.ignore=[refund]",
        "evaluate.groups=[region]",
        'evaluate.require=["f1 > 0.99"]',
    ]
    settings += ["tracking.uri=http://me:s3cret@127.0.0.1:9"]
    study = Study(
        tmp_path_factory.mktemp("study"),
        table,
        "churn",
        "baseline,logistic_regression,knn",
        settings,
    )
    return study.run().draw()


def opened(browser, made, width=1280):
    page, faults = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("pageerror", faults.append)
    page.on("request", lambda request: request.url.startswith("http") and faults.append(request))
    page.goto((made.folder / "metrics/report.html").as_uri())
    assert faults == []
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    return page


def test_the_verdict_comes_first_and_text_stays_text(browser, made):
    page = opened(browser, made)
    sections = page.evaluate("[...document.querySelectorAll('section')].map((one) => one.id)")
    assert " ".join(sections) == (
        "verdict leaderboard audit curves threshold groups importance errors reproduce"
    )
    verdict = page.inner_text("#verdict")
    assert "logistic_regression is the best" in verdict and "fails f1 > 0.99" in verdict
    assert "It is better than baseline. The " in verdict
    assert HOSTILE in verdict and HOSTILE in page.inner_text("#groups")
    assert "<b>age</b>" in page.inner_text("#errors")
    assert page.evaluate("window.broken") is None and "s3cret" not in page.content()


def test_the_slider_updates_the_confusion_matrix(browser, made):
    page = opened(browser, made)

    def matrix():
        return [
            [int(page.inner_text(f"#{cell}")) for cell in row]
            for row in (("tp", "fp"), ("fn", "tn"))
        ]

    (tp, fp), (fn, tn) = counts = made.best["confusion"]["counts"]
    assert matrix() == counts
    page.locator("#slider").fill("0")
    assert matrix() == [[tp + fn, fp + tn], [0, 0]] and page.inner_text("#recall") == "1.000"
    page.select_option("#model", "knn")
    assert matrix() == made.models["knn"]["confusion"]["counts"]


def test_a_phone_needs_no_sideways_scrolling(browser, made):
    assert opened(browser, made, 360).evaluate("document.documentElement.scrollWidth") <= 360


def test_regression_has_its_own_figures(browser, study):
    settings = ["evaluate.groups=[plan]", "models.gradient_boosting.search={trials: 2}"]
    made = study(spending(), "spent", "gradient_boosting", settings).run().draw()
    own = [f"gradient_boosting/{name}" for name in ("loss", "predicted", "residuals", "search")]
    expected = [f"{name}.png" for name in (*own, "groups_1", "importance", "leaderboard")]
    assert list(hashes(made.folder / "metrics/figures")) == expected
    assert opened(browser, made).locator("img").count() == len(expected)


def test_several_classes_get_a_table_and_no_slider(browser, study):
    page = opened(
        browser, study(customers(), "plan", "knn", ["evaluate.groups=[region]"]).run().draw()
    )
    assert "été" in page.inner_text("#leaderboard") and page.locator("#slider").count() == 0


def test_a_figure_is_drawn_again_only_if_its_values_changed(study):
    made = study(customers(), "churn", "knn,decision_tree")
    (made.folder / ".dvc/tmp").mkdir(parents=True)
    made.run().draw()
    for copy in made.folder.glob(".dvc/tmp/figures/*"):
        copy.write_bytes(b"copied")
    made.set("models.knn.params.n_neighbors=9").run().draw()
    figures = made.folder / "metrics/figures"
    copied = {f.parent.name for f in figures.rglob("*.png") if f.read_bytes() == b"copied"}
    assert copied == {"decision_tree"}


def test_the_leaderboard_is_also_a_table_for_spreadsheets(made):
    table = pd.read_csv(made.folder / "metrics/listings/leaderboard.csv", index_col="model")
    assert list(table.index) == list(made.models)
    assert list(table.test_f1) == pytest.approx([one["test"]["f1"] for one in made.models.values()])
