import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

import etabli
from etabli.core.errors import EtabliError
from etabli.prediction.batch import predict_file
from etabli.prediction.pieces import make_read_options
from tests.support import Study, customers

NEW = customers(20, seed=5)
FEATURES = NEW.drop(columns="churn")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    made = Study(tmp_path_factory.mktemp("study"), customers(), "churn", "logistic_regression")
    return etabli.load(made.run().folder)


@pytest.fixture
def predict(model, tmp_path):
    def predict(content, output="out.csv", keep=(), settings=(), using=model):
        (tmp_path / "new").write_bytes(content.encode() if isinstance(content, str) else content)
        predict_file(
            using,
            tmp_path / "new",
            tmp_path / output,
            list(keep),
            make_read_options(list(settings), tmp_path),
        )
        return (
            pd.read_csv(tmp_path / output, keep_default_na=False)
            if output.endswith("csv")
            else tmp_path / output
        )

    return predict


def workbook(table):
    content = io.BytesIO()
    table.to_excel(content, index=False)
    return content.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        NEW.to_csv(index=False),
        FEATURES.iloc[:, ::-1].assign(extra="x").to_csv(),
        NEW.rename(columns=str.upper).to_csv(index=False, sep=";", decimal=",").encode("cp1252"),
        NEW.to_csv(index=False, header=False),
        FEATURES.to_csv(index=False, header=False, sep="\t"),
        NEW.assign(churn="").to_csv(index=False, header=False),
        NEW.to_json(orient="records", lines=True),
        NEW.to_parquet(),
        workbook(NEW),
    ],
    ids=range(9),
)
def test_any_dialect_gives_the_same_answers(model, predict, content):
    found = predict(content)
    assert list(found) == ["prediction", "probability_no", "probability_yes"]
    assert found.prediction.tolist() == model.predict(NEW).tolist()
    np.testing.assert_allclose(found.iloc[:, 1:], model.predict_proba(NEW))


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("dialect", [{}, {"sep": ";", "decimal": ","}, {"sep": " "}])
def test_a_single_row(model, predict, header, dialect):
    found = predict(FEATURES[:1].to_csv(index=False, header=header, **dialect))
    np.testing.assert_allclose(found.iloc[:, 1:], model.predict_proba(NEW[:1]))


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("age,income,plan,region\n-,,,\n40,2000,plus,south\n41,2000,plus,south\n", 3),
        ("age,income,plan,region\n,,,\n40,2000,plus,south\n,,,\n41,9,plus,south\n,,,\n", 4),
        (",,plus,\n40,2000,plus,south\n41,2000,plus,south\n", 3),
        ("0,1,2,3\n40,2000,plus,south\n", 1),
    ],
    ids=range(4),
)
def test_one_answer_for_each_row(predict, content, rows):
    assert len(predict(content)) == rows


def test_percentages_that_a_spreadsheet_stored_as_fractions(study, predict):
    table = customers().assign(age=lambda rows: rows.age.astype(str) + "%")
    model = etabli.load(study(table, "churn", "logistic_regression").run().folder)
    as_text = predict(NEW.assign(age=NEW.age.astype(str) + "%").to_csv(index=False), using=model)
    pd.testing.assert_frame_equal(
        predict(workbook(NEW.assign(age=NEW.age / 100)), using=model), as_text
    )


def test_blanks_and_unseen_categories(predict, capsys):
    found = predict("age,income,plan,region\n,,gold,north\n40,?,gold,\n200,-5,,\n")
    assert len(found) == 3 and found.probability_yes.between(0, 1).all()
    assert "plan: 2 rows with a category not seen in training ('gold')" in capsys.readouterr().err


@pytest.mark.parametrize("column", ["income", "plan"])
def test_a_column_that_an_export_left_empty_is_named(predict, capsys, column):
    predict(NEW.assign(**{column: None}).head(3).to_csv(index=False))
    assert "No row has" not in capsys.readouterr().err
    assert len(predict(NEW.assign(**{column: None}).to_csv(index=False))) == len(NEW)
    assert f"No row has a value in '{column}'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (NEW.drop(columns="income").to_csv(index=False), "missing: 'income'"),
        (NEW.rename(columns={"income": "incom"}).to_csv(index=False), "Did you mean 'incom'"),
        (NEW.iloc[:, :3].to_csv(index=False, header=False), "no header and 3 columns"),
        (FEATURES.to_csv(header=False), "none of its labels"),
        ("age,income,plan,region\n30,3000,5,plus,north\n", "line 2 has 5 fields"),
        (NEW.assign(age="old").to_csv(index=False), "'old' is not a number"),
        ("age;income;plan;region\n30;2.500;plus;north\n", "data.decimal"),
    ],
    ids=range(7),
)
def test_refusals(predict, content, message):
    with pytest.raises(EtabliError, match=message):
        predict(content)


def test_a_doubt_can_be_settled_for_one_file(model, predict):
    found = predict("age;income;plan;region\n30;2.500;plus;north\n", settings=["data.decimal=,"])
    expected = model.predict_proba(
        pd.DataFrame([[30, 2500, "plus", "north"]], columns=FEATURES.columns)
    )
    np.testing.assert_allclose(found.iloc[:, 1:], expected)


def test_lines_of_text_are_not_split_at_their_commas(study, predict):
    texts = [f"{word}, said customer {n} to us" for n in range(40) for word in ("great", "awful")]
    made = study(pd.DataFrame({"mood": ["good", "bad"] * 40, "text": texts}), "mood", "naive_bayes")
    model = etabli.load(made.run().folder)
    for content in ("text\ngreat, he said\nawful, she said\n", "great, he said\nawful, she said\n"):
        assert predict(content, using=model).prediction.tolist() == ["good", "bad"]


def test_formulas_stay_text(predict, capsys):
    cells = ["=1+1", "@SUM(A1)", "-2+3", "+cmd", "-5", "+1.5e3", "-", "+", "007"]
    content = NEW[:9].assign(**{"=note": cells}).to_csv(index=False)
    found = predict(content, keep=["=note"])
    assert found["'=note"].tolist() == [f"'{cell}" for cell in cells[:4]] + cells[4:]
    assert "5 cells that a spreadsheet would run" in capsys.readouterr().err
    column = openpyxl.load_workbook(predict(content, "out.xlsx", ["=note"])).active["A"]
    assert [(cell.value, cell.data_type) for cell in column] == [
        (c, "s") for c in ["=note", *cells]
    ]
    assert pd.read_parquet(predict(content, "out.parquet", ["=note"]))["=note"].tolist() == cells
    assert pd.read_json(predict(content, "out.jsonl"), lines=True).shape == (9, 3)


def test_a_failure_leaves_the_earlier_output(predict, tmp_path):
    before = predict(NEW.to_csv(index=False))
    with pytest.raises(EtabliError):
        predict("age\n3\n")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out.csv"), before)


def test_the_python_interface(model, tmp_path):
    assert model.classes_.tolist() == ["no", "yes"]
    assert model.predict_table(NEW[5:8]).index.tolist() == [5, 6, 7]
    numbered = NEW.set_axis(range(5), axis=1)
    with pytest.warns(UserWarning, match="No header"):
        assert (model.predict(numbered) == model.predict(NEW.astype(object))).all()
    with pytest.warns(UserWarning, match="not seen in training"):
        model.predict(NEW.assign(plan="gold"))
    with pytest.raises(EtabliError, match="no trained model yet"):
        etabli.load(tmp_path)


SAYS = """
from sklearn.dummy import DummyClassifier

class Fixed(DummyClassifier):
    def predict_proba(self, x):
        from custom.chance import YES

        return [[1 - YES, YES]] * x.shape[0]
"""


@pytest.mark.slow
def test_studies_whose_own_modules_share_a_name_each_run_their_own(study, monkeypatch):
    models = {}
    for chance in (0.25, 0.75):
        made = study(customers(), "churn", "baseline").set(
            "models={own: {kind: custom.says.Fixed}}"
        )
        (made.folder / "custom").mkdir()
        (made.folder / "custom/__init__.py").touch()
        (made.folder / "custom/says.py").write_text(SAYS)
        (made.folder / "custom/chance.py").write_text(f"YES = {chance}")
        models[chance] = etabli.load(made.run().folder)
        monkeypatch.syspath_prepend(made.folder)  # as for a notebook in the study's folder
    for chance in (0.25, 0.75, 0.25):
        assert set(models[chance].predict_proba(NEW)[:, 1]) == {chance}
