"""A file that is read a piece at a time gives what it would give whole."""

import gzip
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import etabli
from etabli.core.errors import EtabliError
from etabli.data.tables.readers import chunks, parquet, reader
from etabli.models import factory
from etabli.models.catalogue import CATALOGUE, portfolio
from etabli.prediction.batch import predict_file
from etabli.settings.loader import read_settings
from etabli.settings.sections import ReadOptions
from tests.support import Study, customers, spending

ODD_CELLS = ['"a, b"', '"two\nlines"', '"say ""hi"""', '5" disk', " é ", "", '""', " \u00a0x", "#1"]
ODD_LINES = ["", "  ", ",,", "word,n,size", "# a comment"]


@pytest.fixture(scope="module", autouse=True)
def small_pieces():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (("HEAD_LINES", 320), ("HEAD_BYTES", 0), ("CHUNK_BYTES", 4_000)):
            patch.setattr(chunks, name, value)
        patch.setattr(chunks, "MOST_LINES_IN_A_CELL", 50)
        patch.setattr(parquet, "CELLS_IN_A_PIECE", 1)
        yield


def lines_of(count):
    return ["word,n,size", *(f"w{n % 7},{n},{n % 5}.5" for n in range(count))]


def assert_same_as_whole(path):
    assert len(list(reader.read_pieces(path, ReadOptions()))) > 1
    pieces, whole = (
        reader.read_table(path, ReadOptions()),
        reader._read_whole_file(path, ReadOptions(), ()),
    )
    pd.testing.assert_frame_equal(pieces.cells, whole.cells, check_index_type=False)
    assert (sorted(pieces.notes), pieces.blank_lines) == (sorted(whole.notes), whole.blank_lines)
    return pieces


@pytest.mark.slow
@settings(max_examples=40)
@given(
    st.dictionaries(st.integers(1, 1200), st.sampled_from(ODD_CELLS), max_size=8),
    st.dictionaries(st.integers(5, 1200), st.sampled_from(ODD_LINES), max_size=3),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "cp1252"]),
    st.sampled_from([bytes, gzip.compress]),
)
def test_pieces_join_to_the_whole(tmp_path_factory, cells, others, end, encoding, packed):
    lines = lines_of(1200)
    for index, line in ({n: f"w,{cell},1" for n, cell in cells.items()} | others).items():
        lines[index] = line
    path = tmp_path_factory.getbasetemp() / "odd.csv"
    path.write_bytes(packed((end.join(lines) + end).encode(encoding)))
    assert_same_as_whole(path)


@pytest.mark.parametrize("stray", ['5" disk', '5"', '"5'])
def test_a_stray_quote_far_above_cuts_no_cell_of_two_lines(tmp_path, stray):
    lines = [f'w,"two\nlines {n}",1' for n in range(600)]
    for shift in (0, 1):
        (tmp_path / "a.csv").write_text("\n".join([*lines_of(5 + shift), f"w,{stray},1", *lines]))
        assert len(assert_same_as_whole(tmp_path / "a.csv").cells) == 606 + shift


def test_a_total_is_checked_against_every_piece_and_errors_name_their_line(tmp_path):
    path, lines = tmp_path / "a.csv", lines_of(2000)
    path.write_text("\n".join([*lines, f"Total,{sum(range(2000))},5000", "", "Source: a survey"]))
    assert len(assert_same_as_whole(path).cells) == 2000
    lines[1500] += ",slipped"
    path.write_text("\n".join(lines))
    with pytest.raises(EtabliError, match="line 1501 has 4 fields"):
        reader.read_table(path, ReadOptions())


def test_a_column_that_starts_late_is_not_lost(tmp_path):
    lines = [line + "," for line in lines_of(2000)]
    lines[1900] += "late"
    (tmp_path / "a.csv").write_text("\n".join(lines))
    assert reader.read_table(tmp_path / "a.csv", ReadOptions()).cells.column_4[1901] == "late"


def test_json_lines_and_parquet_come_in_pieces_too(tmp_path):
    rows = customers(2500).rename_axis("number").astype({"age": "Int64"})
    rows.loc[2400, "age"] = None
    rows.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    with (tmp_path / "a.jsonl").open("a") as file:
        file.write('{"late": 1}\n')
    assert assert_same_as_whole(tmp_path / "a.jsonl").cells.late.tolist() == [""] * 2500 + ["1"]
    rows.to_parquet(tmp_path / "a.parquet")
    cells = assert_same_as_whole(tmp_path / "a.parquet").cells
    assert cells.number.tolist() == list(range(2500)) and cells.index[-1] == 2500


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    rows = customers().assign(since=[f"{1 + n % 28:02}/{1 + n % 12:02}/2020" for n in range(300)])
    made = Study(tmp_path_factory.mktemp("study"), rows, "churn", "logistic_regression")
    return etabli.load(made.run().folder)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".json", ".jsonl", ".xlsx"])
def test_the_last_line_casts_doubt_on_the_first(model, tmp_path, suffix):
    """Training had the day first, and decimal points."""
    rows = customers(1500, 3).assign(since="02/11/2020", income="2,500")
    rows.loc[1499, ["since", "income"]] = "12/31/2020", "2,5"
    rows.to_csv(tmp_path / "new.csv", index=False)
    paths = tmp_path / "new.csv", tmp_path / f"out{suffix}"
    with pytest.raises(EtabliError, match=r"line 2, column 'income'.*--set data\.decimal"):
        predict_file(model, *paths, ["age"], ReadOptions())
    with pytest.raises(EtabliError, match=r"line 2, column 'since'.*--set data\.date_order"):
        predict_file(model, *paths, ["age"], ReadOptions(decimal=","))
    predict_file(model, *paths, ["age"], ReadOptions(decimal=",", date_order="month_first"))
    written = reader.read_table(tmp_path / f"out{suffix}", ReadOptions()).cells
    meant = rows.assign(since=pd.to_datetime(rows.since, format="%m/%d/%Y"), income=2.5)
    np.testing.assert_allclose(
        written.probability_yes.astype(float), model.predict_proba(meant)[:, 1], atol=1e-12
    )
    assert written.age.astype(int).tolist() == rows.age.tolist()


def test_a_late_error_leaves_the_output_as_it_was(model, tmp_path):
    rows = customers(1500).assign(since="2020-01-01").to_csv(index=False)
    (tmp_path / "new.csv").write_text(rows + "1,2\n" + rows.partition("\n")[2], "utf-8")
    (tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(EtabliError, match="line 1502"):
        predict_file(model, tmp_path / "new.csv", tmp_path / "out.csv", [], ReadOptions())
    assert [file.name for file in tmp_path.glob("*out*")] == ["out.csv"]
    assert (tmp_path / "out.csv").read_text() == "earlier"


@pytest.mark.slow
def test_a_quadratic_model_says_so_and_can_be_bounded(study, capsys, monkeypatch):
    monkeypatch.setattr(factory, "QUADRATIC", dict.fromkeys(factory.QUADRATIC, 100))
    monkeypatch.setitem(CATALOGUE, "knn", replace(CATALOGUE["knn"], quadratic_from=100))
    made = study(customers(), "churn", "knn,sklearn.svm.SVC,decision_tree").run()
    printed = capsys.readouterr().err
    assert "set models.knn.max_rows" in printed and printed.count("square of the rows") == 2
    made.set("models={knn: {kind: knn, max_rows: 50}}").run()
    assert "square" not in capsys.readouterr().err
    assert etabli.load(made.folder)._model.estimator.n_samples_fit_ == 50


@pytest.mark.slow
@pytest.mark.parametrize(("make", "target"), [(customers, "churn"), (spending, "spent")])
def test_init_gives_boosting_longer_steps_on_more_rows(study, monkeypatch, make, target):
    steps = {rows / 10_000: times for rows, times in portfolio.RATE_FACTORS.items()}
    monkeypatch.setattr(
        portfolio, "RATE_FACTORS", {rows * 40: times for rows, times in steps.items()}
    )

    def rate(rows, *settings):
        made = study(make(rows), target, "gradient_boosting", ["validation.folds=2", *settings])
        return read_settings(made.folder).models["gradient_boosting"].params["learning_rate"]

    assert [rate(40), rate(400), rate(7800)] == [0.05, 0.08, 0.1]
    assert rate(400, "models.gradient_boosting.params.learning_rate=0.01") == 0.01
    monkeypatch.setattr(
        portfolio, "RATE_FACTORS", {rows / 10: times for rows, times in steps.items()}
    )
    assert rate(400) == 0.2  # past the last size, it rises no further


def test_boosting_on_plenty_of_rows_keeps_its_best_round(monkeypatch):
    from etabli.estimators import boosting

    monkeypatch.setattr(boosting, "PLENTY_OF_ROWS", 100)
    X = np.random.default_rng(0).normal(size=(2000, 3))
    model = boosting.BoostingClassifier(random_state=0).fit(X[:, :2], X.sum(axis=1) > 0)
    assert model.booster_.num_trees() == np.argmin(model.loss_curve_["validation"]) + 1 < 500
    assert model.score(X[:, :2], X.sum(axis=1) > 0) > 0.78
