"""The monitoring page's bands do not overlap, and its changes have sizes that match the rows."""

import re
from html import unescape

import numpy as np
import pytest

from etabli.cli.summary import print_monitoring
from etabli.core.phrases import format_percent
from etabli.report.monitor_page import remove_cell_values, render_monitor_page
from tests.prediction.test_monitoring import monitored
from tests.support import Study, customers


def families(seed):
    return customers(600, seed).assign(children=np.arange(600) % 4)


NEW = families(1).assign(
    income=lambda rows: rows.income + 900,
    plan=lambda rows: rows.plan.mask(
        rows.index < 120, "plan " + (rows.index % 30).astype(str)
    ).mask(rows.index >= 540),
)


@pytest.fixture(scope="module")
def findings(tmp_path_factory):
    made = Study(tmp_path_factory.mktemp("study"), families(0), "churn", "logistic_regression")
    return monitored(made.run(), NEW) | {"page": "page.html"}


def test_a_band_names_one_value_or_both_its_ends(findings):
    columns = findings["columns"]
    assert [band["values"] for band in columns["children"]["bands"]] == ["0", "1", "2", "3"]
    inner_bands = [band for band in columns["age"]["bands"] if band["values"].startswith("over")]
    assert len(inner_bands) >= 6
    for band in inner_bands:
        low, high = map(float, re.fullmatch(r"over (\d+) to (\d+)", band["values"]).groups())
        assert band["new"] == pytest.approx(NEW.age.between(low, high, "right").mean())


def test_a_shift_has_a_size_which_a_page_without_cells_leaves_out(findings):
    pattern = r"higher \(those (?:over|of) ([\d,.]+)(?: or more)? went from \S+ to (\S+) of them"
    cut, share = re.search(pattern, render_monitor_page(findings)).groups()
    assert "," in cut and share == format_percent((NEW.income > float(cut.replace(",", ""))).mean())
    assert cut not in render_monitor_page(remove_cell_values(findings))


def test_the_page_and_the_terminal_give_the_same_counts(findings, capsys):
    print_monitoring(findings)
    printed, page = " ".join(capsys.readouterr().out.split()), render_monitor_page(findings)
    for shown in (printed, unescape(page)):
        assert "120 rows with a new category (such as 'plan 0'" in shown
        assert "20% of the rows have a new category" in shown and "and 5 more" not in shown
    (new_band,) = (
        band for band in findings["columns"]["plan"]["bands"] if band["values"] == "(new)"
    )
    assert new_band["new"] == 0.2
