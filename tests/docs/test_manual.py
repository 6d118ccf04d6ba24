"""The manual is true of the product: its reference is current, and its examples work."""

import re
import runpy
import shutil
import subprocess
from difflib import SequenceMatcher

import pytest

from etabli.metrics.registry import register_user_metrics
from etabli.settings.loader import parse_yaml
from etabli.settings.sections import Settings
from tests.docs.examples import BLOCK, DOCS, PAGES, run_page
from tests.support import BIN, REPOSITORY, command

GENERATED = ["commands.md", "settings.md", "kinds.md", "metrics.md", "python.md", "support.md"]
EACH_PAGE = {"argnames": "page", "ids": lambda page: page.stem}


def words_of(output):
    """Scores differ a little between machines, so only the words are compared."""
    return re.findall(r"[^\W\d]+", output)


@pytest.mark.parametrize("name", GENERATED)
def test_the_reference_is_current(name):
    register_user_metrics({})  # another test's study may have left its metrics
    writer = runpy.run_path(str(DOCS / "write_reference.py"))
    current = writer["render_page"](name)
    assert (DOCS / "reference" / name).read_text("utf-8") == current, "run docs/write_reference.py"


@pytest.mark.parametrize(argvalues=PAGES, **EACH_PAGE)
def test_each_page_has_an_example_with_its_output_and_valid_settings(page):
    text = page.read_text("utf-8")
    outputs = [block["output"] for block in BLOCK.finditer(text) if block["output"] is not None]
    assert outputs and all(output.strip() for output in outputs)
    for block in re.findall(r"```yaml\n(.*?)```", text, re.DOTALL):
        given = {"task": "regression", "models": {"a": {"kind": "knn"}}} | parse_yaml(block)
        Settings.model_validate(given | {"data": {"path": "data/raw/a"} | given.get("data", {})})


@pytest.mark.slow
@pytest.mark.parametrize(
    argvalues=[page for page in PAGES if page.name != "decision.md"],  # which test_guide.py runs
    **EACH_PAGE,
)
def test_the_examples_print_what_the_page_shows(page, tmp_path):
    for block, output in run_page(page, tmp_path)[0]:
        if block["output"] is not None:
            match = SequenceMatcher(None, words_of(block["output"]), words_of(output), False)
            assert output.strip() and match.ratio() > 0.7, output


@pytest.mark.slow
def test_the_site_has_search_and_refuses_a_broken_link(tmp_path):
    shutil.copytree(DOCS, tmp_path / "docs")
    shutil.copy(REPOSITORY / "zensical.toml", tmp_path)
    build = BIN / "zensical", "build", "--clean", "--strict"
    command(*build, cwd=tmp_path)
    index = (tmp_path / "site/search.json").read_text("utf-8").lower()
    assert all(word in index for word in ("hyperparameter", "imputation", "leakage", "backtest"))
    for target in ("guides/nowhere.md", "guides/data.md#nowhere"):
        (tmp_path / "docs/index.md").write_text(f"# Manual\n\n[A link]({target})\n", "utf-8")
        refused = subprocess.run(build, cwd=tmp_path, capture_output=True, text=True)
        assert refused.returncode and "does not exist" in refused.stdout + refused.stderr
