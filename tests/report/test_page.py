import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import etabli
from etabli.metrics.registry import METRICS
from etabli.report.families.regression import draw_residuals
from etabli.settings.loader import parse_yaml
from tests.support import FIVE_FOLDS, Study, customers, hashes, spending

HOSTILE = '</script><img src=x onerror="window.broken=1">$a_b$'


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    table = customers(400).replace({"churn": {"yes": HOSTILE}, "region": {"north": HOSTILE}})
    table = table.assign(refund=table.churn, income=table.income * 3)
    table = table.rename(columns={"age": "<b>age</b>", "plan": "Actual"})
    settings = [
        "data.ignore=[refund]",
        "evaluate.groups=[region, income]",
        "evaluate.learning_curve=null",
        'evaluate.require=["f1 > 0.99"]',
    ]
    settings += ["tracking.uri=http://s3cret.invalid"]
    study = Study(
        tmp_path_factory.mktemp("study"),
        table,
        "churn",
        "baseline,logistic_regression,knn",
        [*settings, FIVE_FOLDS],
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
        "verdict leaderboard audit data curves learning_curve threshold intervals fairness groups "
        "importance coefficients_logistic_regression errors "
        "segments doubtful_labels history reproduce"
    )
    verdict, scores = page.inner_text("#verdict"), page.inner_text("#scores")
    assert verdict.startswith("Not ready") and "fails f1 > 0.99" in verdict
    assert "logistic_regression is the best" in scores
    assert "It is better than baseline. The " in scores
    assert HOSTILE in verdict and HOSTILE in page.inner_text("#groups")
    assert "<b>age</b>" in page.inner_text("#errors")
    assert page.evaluate("window.broken") is None and "s3cret" not in page.content()


def matrix(page):
    return [
        [int(page.inner_text(f"#{cell}")) for cell in row] for row in (("tp", "fp"), ("fn", "tn"))
    ]


@pytest.mark.slow
def test_it_opens_in_plain_words_and_explains_each_heading(browser, made):
    page, test = opened(browser, made), made.best["test"]
    opening = page.inner_text("#opening")
    assert (
        "This study predicts churn" in opening and "from 4 columns (<b>age</b>, income" in opening
    )
    assert f"correctly for {100 * test['accuracy']:.0f} of 100 new rows" in opening
    assert f"model finds {100 * test['recall']:.0f}" in opening and "AUC" not in opening
    for name in made.board["headline"]:
        assert METRICS[name].meaning in page.inner_text("#leaderboard .legend")
    for section in ("#groups", "#errors"):
        headings = page.locator(f"{section} table").first.locator("thead th").all_inner_texts()
        explained = page.locator(f"{section} dt").all_inner_texts()
        assert set(headings) - set(explained) <= {"region", "<b>age</b>", "income", "input_Actual"}
    assert "probability of the predicted class" in page.inner_text("#errors thead")


def test_errors_have_their_lines_and_no_heading_twice(made):
    errors = pd.read_csv(made.folder / "metrics/listings/errors.csv")
    assert (
        list(errors)[:4] == ["line", "actual", "predicted", "probability"]
        and "input_Actual" in errors
    )
    file = pd.read_csv(made.folder / "data/raw/rows.csv")
    assert list(errors.income) == pytest.approx(list(file.income[errors.line - 2]))


@pytest.mark.slow
def test_bands_are_in_numeric_order(browser, made):
    names = (
        opened(browser, made)
        .locator("#groups table")
        .last.locator("th[scope=row]")
        .all_inner_texts()
    )
    ends = [float(name.split()[-1]) for name in names]
    assert names[0].startswith("up to") and ends == sorted(ends) and ends[0] < 10_000 < ends[-1]


@pytest.mark.slow
def test_the_slider_is_typed_kept_across_models_and_right_after_back(browser, made):
    page = opened(browser, made)
    (tp, fp), (fn, tn) = counts = made.best["confusion"]["counts"]
    assert matrix(page) == counts and page.inner_text("#f1") == f"{made.best['test']['f1']:.3f}"
    page.locator("#slider").fill("0")
    assert matrix(page) == [[tp + fn, fp + tn], [0, 0]] and page.inner_text("#recall") == "1.000"
    page.locator("#slider").fill("1")
    assert (page.inner_text("#precision"), page.input_value("#typed")) == ("–", "1")

    def counted(model, threshold):
        rows = etabli.Study(made.folder).predictions("test", model)
        called, is_it = rows[f"probability_{HOSTILE}"] >= threshold, rows.actual == HOSTILE
        return [[(one & two).sum() for two in (is_it, ~is_it)] for one in (called, ~called)]

    page.locator("#typed").fill("0.237")
    assert matrix(page) == counted(None, 0.237) and page.input_value("#slider") == "0.237"
    page.select_option("#model", "knn")
    assert matrix(page) == counted("knn", 0.237) != made.models["knn"]["confusion"]["counts"]
    page.goto((made.folder / "metrics/figures/roc.png").as_uri())
    page.go_back()
    shown = page.input_value("#model"), float(page.input_value("#slider"))
    assert matrix(page) == counted(*shown) and float(page.input_value("#typed")) == shown[1]


@pytest.mark.slow
def test_the_threshold_steps_from_the_keyboard_and_gives_the_line_to_copy(browser, made):
    page = opened(browser, made)
    for control, key, expected in [
        ("#typed", "ArrowUp", 0.51),
        ("#slider", "ArrowRight", 0.52),
        ("#slider", "Shift+ArrowLeft", 0.519),
        ("#typed", "PageDown", 0.419),
        ("#slider", "End", 1),
        ("#typed", "ArrowUp", 1),
    ]:
        page.press(control, key)
        assert float(page.input_value("#typed")) == float(page.input_value("#slider")) == expected
        pasted = parse_yaml(f"evaluate:\n{page.text_content('#setting')}".encode())
        assert pasted == {"evaluate": {"threshold": expected}}
    page.click("#copy")
    assert page.evaluate("getSelection().toString().trim()") == "threshold: 1"
    page.click("#reset")
    assert matrix(page) == made.best["confusion"]["counts"]


@pytest.mark.slow
def test_a_threshold_of_35_is_refused(browser, made):
    page = opened(browser, made)
    counts = matrix(page)
    page.fill("#typed", "35")
    assert "from 0 to 1. For 35%, type 0.35." in page.inner_text("#refusal")
    assert page.is_visible("#refusal") and page.is_hidden("#setting") and matrix(page) == counts
    page.fill("#typed", "0.35")
    assert page.is_hidden("#refusal") and page.is_visible("#setting") and matrix(page) != counts


def test_the_contents_lead_to_every_section(browser, made):
    page = opened(browser, made)
    links = "links => links.map((link) => [link.hash.slice(1), link.textContent])"
    titles = "titles => titles.map((title) => [title.parentNode.id, title.textContent])"
    listed = page.locator("#contents a").evaluate_all(links)
    assert listed == page.locator("section:not(#verdict) > h2").evaluate_all(titles)
    assert len(listed) > 10


@pytest.mark.slow
def test_no_name_of_a_model_breaks_on_paper(browser, study):
    name = "gradient_boosting_2024_v2"
    settings = [f"models.{name}={{kind: logistic_regression}}", 'evaluate.require=["f1 > 0.1"]']
    page = opened(browser, study(customers(), "churn", "knn", settings).run().draw(), 688)
    page.emulate_media(media="print")
    count_lines = """(name) => {
        const walker = document.createTreeWalker(document.querySelector("table.models"), 4);
        const lines = [];
        for (let node; (node = walker.nextNode()); ) {
            const start = node.data.indexOf(name), range = document.createRange();
            if (start < 0) continue;
            range.setStart(node, start);
            range.setEnd(node, start + name.length);
            lines.push(range.getClientRects().length);
        }
        return lines;
    }"""
    assert page.evaluate(count_lines, name) == [1, 1] and page.evaluate(CUT_OFF) == []


@pytest.mark.slow
def test_on_a_phone_a_wide_figure_is_enlarged_and_any_other_can_be(browser, study):
    page = opened(browser, study(spending(), "spent", "decision_tree").run().draw(), 390)
    tree, scores = (page.get_by_alt_text(text) for text in ("first questions", "Every model's"))
    assert tree.bounding_box()["width"] > 900 and scores.bounding_box()["width"] == 390
    page.locator("#leaderboard .zoom").click()
    assert scores.bounding_box()["width"] > 600
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.mark.slow
def test_the_important_columns_come_first_in_the_profile_and_the_errors(browser, study):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 35))).add_prefix("noise")
    table["area"], table["built"] = rng.integers(1000, 9000, 400), rng.integers(1900, 2020, 400)
    table["price"] = 100 * table.area + 2000 * (table.built - 1900) + rng.normal(0, 9000, 400)
    page = opened(browser, study(table, "price", "linear_regression").run().draw())
    cards = [title.split()[0] for title in page.locator("#data h3").all_text_contents()]
    assert cards[:3] == ["price", "area", "built"]
    headings = page.locator("#errors thead th").all_inner_texts()
    assert headings[4:6] == ["area", "built"] and len(headings) == 12
    area, built, noise = page.locator("#errors tbody tr").first.locator("td").all_inner_texts()[4:7]
    assert re.fullmatch(r"\d,\d{3} \d{4} -?\d\.\d{1,8}", f"{area} {built} {noise}")
    assert "2,000 to 3,000" in page.inner_text("#data") and "1920 to 1940" in page.inner_text(
        "#data"
    )


CUT_OFF = """[...document.querySelectorAll("td, th, pre, .frame, :not(.enlarged) > .frame img")]
    .filter((one) => one.checkVisibility() && one.getBoundingClientRect().right > innerWidth + 1)
    .map((one) => one.closest("section").id)"""


def test_nothing_is_cut_off_on_a_phone_or_on_paper(browser, made):
    page = opened(browser, made, 360)
    assert (
        page.evaluate("document.documentElement.scrollWidth") <= 360
        and page.evaluate(CUT_OFF) == []
    )
    cell = page.locator("#leaderboard td").first
    assert (
        cell.evaluate("one => getComputedStyle(one, '::before').content") == '"Validation ROC AUC"'
    )
    page.set_viewport_size({"width": 688, "height": 1000})  # A4, less its margins
    hidden = page.get_by_text(METRICS["brier"].meaning)
    assert not hidden.evaluate("one => one.checkVisibility()")
    page.emulate_media(media="print")
    assert hidden.evaluate("one => one.checkVisibility()") and page.evaluate(CUT_OFF) == []


def test_the_dark_scheme_is_dark_but_not_on_paper(browser, made):
    page, colour = opened(browser, made), "getComputedStyle(document.body).backgroundColor"
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(colour) == "rgb(20, 24, 29)"
    page.emulate_media(media="print")
    assert page.evaluate(colour) == "rgb(255, 255, 255)"


@pytest.mark.slow
def test_the_look_at_the_data_is_of_the_training_rows(browser, made):
    train, columns = made.rows("train"), made.json("metrics/tables.json")["profile"]["columns"]
    for band in columns["Actual"]["bands"]:
        own = train[train.Actual == band["values"]]
        assert (band["share"], *band["means"]) == pytest.approx(
            (len(own) / len(train), (own.churn == HOSTILE).mean())
        )
    band = next(one for one in columns["<b>age</b>"]["bands"] if one["values"] == "30 to 40")
    assert band["share"] == pytest.approx(train["<b>age</b>"].between(30, 39).mean())
    assert "30 to 40" in opened(browser, made).inner_text("#data")


@pytest.mark.slow
def test_a_report_can_leave_out_every_row(browser, study):
    table = spending(200).assign(
        name=[f"Person{n}" for n in range(200)], age=lambda t: t.age.mask(t.index < 9, 99999)
    )
    table["town"] = np.where(table.index % 2, "Lyon", "Hamlet" + table.index.astype(str))
    table["remark"] = [f"a note on the Secret{n // 2} matter, made in haste" for n in range(200)]
    settings = [
        "data.id=name",
        "data.types.town=category",
        "evaluate.groups=[town]",
        "split.test_size=0.4",
    ]
    made = study(table, "spent", "linear_regression,decision_tree", settings).run().draw()
    secrets = ("person", "hamlet", "secret", "99999")
    page = opened(browser, made)
    assert (
        all(one in page.content().lower() for one in secrets)
        and page.get_by_alt_text("Residuals").count()
    )
    page = opened(browser, made.set("evaluate.show_rows=false").rescore().draw())
    text = re.sub('data:image[^"]*', "", page.content()).lower()
    assert not [one for one in secrets if one in text] and "lyon" in text
    assert (
        not page.get_by_alt_text("Residuals").count()
        and page.get_by_alt_text("Every model's").count()
    )


def test_the_residuals_have_the_sign_of_the_errors():
    axes = Figure().add_subplot()
    draw_residuals({"actual": [10.0], "predicted": [13.0]}, "price", "line", axes)
    assert axes.collections[0].get_offsets().tolist() == [[13, 3]]
    assert "too high" in axes.get_ylabel()


@pytest.mark.slow
def test_regression_has_its_own_figures(browser, study):
    settings = ["evaluate.groups=[plan]", "models.gradient_boosting.search={trials: 2}"]
    made = study(spending(), "spent", "gradient_boosting", settings).run().draw()
    own = [f"gradient_boosting/{name}" for name in ("loss", "predicted", "residuals", "search")]
    drawn = list(hashes(made.folder / "metrics/figures"))
    expected = [f"{name}.png" for name in (*own, "groups_1", "importance", "leaderboard")]
    assert [name for name in drawn if not name.startswith("effect_")] == expected
    assert opened(browser, made).locator("img").count() == len(drawn) >= len(expected) + 2
    errors = pd.read_csv(made.folder / "metrics/listings/errors.csv")
    assert list(errors.error) == pytest.approx(list(errors.predicted - errors.actual))


@pytest.mark.slow
def test_several_classes_get_a_table_and_no_slider(browser, study):
    page = opened(
        browser, study(customers(), "plan", "knn", ["evaluate.groups=[region]"]).run().draw()
    )
    assert "été" in page.inner_text("#leaderboard") and page.locator("#slider").count() == 0


@pytest.mark.slow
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
