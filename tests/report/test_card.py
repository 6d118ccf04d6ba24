"""A model card says what the results say, holds no row, and keeps the user's text as text."""

import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from etabli.core.errors import EtabliError
from etabli.core.phrases import format_interval
from etabli.prediction.stored_model import StoredModel
from etabli.report.card.document import judge_criterion, write_html, write_markdown
from etabli.report.card.markdown import format_table
from etabli.study.service.card_facts import describe_model
from etabli.study.service.cards import write_card
from tests.prediction.test_serving import loans
from tests.support import Study

ODD = "<img src=x>|*a*"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    rows = loans(800).replace({"study": ODD}).assign(same="x")
    rows.loc[:3, "purpose"] = "zqrare"
    given = ["data.id=loan", "data.missing=[-999]", "evaluate.groups=[purpose]"]
    given += ["evaluate.require=[roc_auc >= 0.5, accuracy >= 0.87]", "evaluate.show_rows=false"]
    given += ["models.logistic_regression.monotone={debt_ratio: increasing}", "data.positive=bad"]
    folder = tmp_path_factory.mktemp("card") / "s"
    return Study(folder, rows, "outcome", "baseline,logistic_regression", given).run()


def facts_of(made):
    return describe_model(StoredModel.open(made.folder), made.settings)


def test_the_card_has_the_results_and_no_row(made):
    text = write_markdown(facts_of(made), "# Purpose\nTo rank loans.")
    rates = [
        group["selection_rate"]
        for name, group in made.best["groups"]["purpose"]["values"].items()
        if name != "zqrare"
    ]
    for words in (
        "### Purpose\nTo rank loans.",
        made.json("data/interim/source.json")["sha256"],
        "640 training and 160 test rows",
        format_interval(made.best["interval"]["roc_auc"]),
        f"to the highest is {min(rates) / max(rates):.3f}",
        "never falls as debt_ratio rises",
        "| debt_ratio | ",
        "constant:same",
        "scikit-learn 1.",
    ):
        assert words in text
    assert "zqrare" not in text and "n0-" not in text


def test_the_page_keeps_text_as_text(made):
    page = BeautifulSoup(write_html(facts_of(made), "<script>alert(1)</script>"), "html.parser")
    assert not page.find_all(["img", "script", "em"])
    assert ODD in [cell.text for cell in page.find_all("td")] and "<script>" in page.text


def test_a_report_without_rows_keeps_the_common_coefficients(made):
    report = (made.draw().folder / "metrics/report.html").read_text()
    assert "The coefficients of logistic_regression" in report and "zqrare" not in report
    assert "coefficients" not in (made.folder / "metrics/shareable/files.json").read_text()


@pytest.mark.parametrize(
    ("is_met", "interval", "verdict"),
    [
        (True, [0.81, 0.9], "met"),
        (True, [0.79, 0.9], "met, but uncertain"),
        (False, [0.7, 0.81], "failed, but uncertain"),
        (False, [0.7, 0.79], "failed"),
        (True, None, "met"),
    ],
)
def test_a_criterion_is_uncertain_where_the_interval_crosses_it(is_met, interval, verdict):
    criterion = {"criterion": "f1 >= 0.8", "met_on_validation": True, "met_on_test": is_met}
    assert judge_criterion(criterion, interval).partition(":")[0] == verdict


def test_the_card_never_replaces_the_users_own_words(made):
    with pytest.raises(EtabliError, match="is for your own words"):
        write_card(made.folder, made.folder / "card.md", None)


@settings(max_examples=300, derandomize=True)
@given(st.text("ab1 _*`[]()<>&#;|\\!~-+=:/", max_size=12))
def test_any_cell_reads_as_it_was(cell):
    html = MarkdownIt().enable("table").render(format_table(["a", "b"], [[cell, "end"]]))
    first, second = BeautifulSoup(html, "html.parser").find_all("td")
    assert (first.text, second.text) == (" ".join(cell.split()), "end") and not first.find()
