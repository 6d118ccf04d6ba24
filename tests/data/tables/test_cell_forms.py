"""Cells that look like one thing and are another: codes, choices, durations, flagged numbers."""

import numpy as np
import pandas as pd
import pytest

import etabli
from etabli.core.errors import EtabliError
from etabli.estimators import TableEncoder
from etabli.settings.loader import read_settings


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["€58.07", "€3"], [58.07, 3]),
        (["'-0.26", "1.5", "'+2"], [-0.26, 1.5, 2]),
        (["CHF 1'200.50", "CHF 12.-", "CHF -3.20"], [1200.5, 12, -3.2]),
        (["R$ 1.200,50", "-R$ 8,00", "R$ 2.000"], [1200.5, -8, 2000]),
        (["US$5", "US$1,250.5"], [5, 1250.5]),
        (["12 EUR", "7.5 EUR"], [12, 7.5]),
        (["₩1,200", "₩30"], [1200, 30]),
        (["12.3 p", "11", ":", "4.5 be", ": c"], [12.3, 11, None, 4.5, None]),
        (["45.2*", "3", "---", "7#", "8.5 (e)", "1.5p"], [45.2, 3, None, 7, 8.5, 1.5]),
        (["69.1E", "85.1(P)", "80.1 E", "70"], [69.1, 85.1, 80.1, 70]),
        (["$ 4,880.50", "$ (806.50)", "$ -", "$(7)"], [4880.5, -806.5, 0, -7]),
        (["R 411.50", "R1 200.00"], [411.5, 1200]),
        (["003.3", "012.5", "-999"], [3.3, 12.5, -999]),
        (
            ["1", "1,2", "1,4", "1,6", "2", "2,4", "3,5", "4", "5"],
            [1, 1.2, 1.4, 1.6, 2, 2.4, 3.5, 4, 5],
        ),
        (["5% p", "7%"], [5, 7]),
        (["12 s", "30 s"], [12, 30]),
        (["(12 kg)", "3 kg"], [-12, 3]),
        (["007.5", "012.5", "120.0"], [7.5, 12.5, 120]),
        (["1.2E+04", "1.0E3", "15"], [12_000, 1000, 15]),
        (["1,5", "2,5", "3,5", "4,5", "2", "3"], [1.5, 2.5, 3.5, 4.5, 2, 3]),
        (["1,3", "1,7", "2", "2,3", "2,7", "3"], [1.3, 1.7, 2, 2.3, 2.7, 3]),
        (["1,2", "1,3", "2,3", "2,2", "3"], [1.2, 1.3, 2.3, 2.2, 3]),
        (["1,200", "2,300", "1,300", "200", "300"], [1200, 2300, 1300, 200, 300]),
    ],
)
def test_numbers(column, cells, values):
    assert column(cells)[:2] == ("number", values)


@pytest.mark.parametrize(
    "cells",
    [
        ["007.1", "007.10", "7.1"],
        ["003.0", "250.01", "486"],
        ["12E3", "120E2", "12000"],
        ["'007", "'120"],
        ["INV 120", "INV 7"],
        ["3*", "4*"],
        ["1", "2", "2*", "3 b"] * 3,
        ["R1", "R2"],
        ["1W", "3M", "6M"],
        ["1.5 b", "900 m", "3"],
        ["$3 million", "$900"],
        ["5m", "10m"],
        ["Lyon, FR", "Nice, FR", "Bonn, DE", "Ulm, DE"],
    ],
)
def test_what_stays_as_it_is_written(column, cells):
    assert column(cells)[:2] == ("category", cells)


@pytest.mark.parametrize(
    ("cells", "doubt"),
    [
        (["007.5", "012.5"], "'007.5' has a leading zero"),
        (["1.1", "1.9", "1.10"], "'1.1' and '1.10' are then one"),
        (["3,1", "1,3", "2,1"], "the type tags"),
        (["12.3 p", "11"], "flags ('p') on 1 number"),
        (["12E3", "7"], "read as codes"),
    ],
)
def test_a_doubt_is_named(column, cells, doubt):
    assert doubt in column(cells)[2]


def test_billions_are_no_flag_and_a_count_is_no_telephone_number(column):
    with pytest.raises(EtabliError, match="has a unit"):
        column(["905105", "617930", "9.8 b"])
    assert column(["7305112", "81220455"], "mobile_users")[0] == "number"
    assert column(["6555550177", "4085550112"], "phone_home")[0] == "category"


@pytest.mark.parametrize(
    ("cells", "packed"),
    [
        (["1,2", "1,3", "2,3", "1", "2", "3", ""], ["1|2", "1|3", "2|3", "1", "2", "3", None]),
        (["1,2", "1,3", "2,3"], ["1|2", "1|3", "2|3"]),
        (["3,1,12", "1,3", "12,1"], ["1|3|12", "1|3", "1|12"]),
        (["1 2", "2 3", "1 2 3"], ["1|2", "2|3", "1|2|3"]),
        (
            ["bus; car", "car;on foot", "on foot;bus", "bus"],
            ["bus|car", "car|on foot", "bus|on foot", "bus"],
        ),
        (["a, b", "b, c", "a, c", "c"], ["a|b", "b|c", "a|c", "c"]),
        (
            ['["a", "b"]', "['b', 'c']", '["c", "a"]', '["a"]', "[]"],
            ["a|b", "b|c", "a|c", "a", None],
        ),
    ],
)
def test_tags(column, cells, packed):
    assert column(cells)[:2] == ("tags", packed)


def test_each_choice_is_a_feature():
    encoder = TableEncoder({"ways": "tags"}).fit(pd.DataFrame({"ways": ["1,3", "2", None]}))
    assert encoder.get_feature_names_out().tolist() == [
        "ways_1",
        "ways_2",
        "ways_3",
        "ways_missing",
    ]
    new = pd.DataFrame({"ways": ["3,2", "1,9", None]}, index=[7, 7, 2])
    assert encoder.transform(new).tolist() == [[0, 1, 1, 0], [1, 0, 0, 0], [0, 0, 0, 1]]


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["1:11:54", "0:33:15", "3:51:31"], [4314, 1995, 13_891]),
        (["28:20:00", "19:01:00", "-1:30:00", ""], [102_000, 68_460, -5400, None]),
        (["2 days 06:56:00", "1 day, 0:00:01.5", "-1 days +23:00:00"], [197_760, 86_401.5, -3600]),
        (["59:30", "61:10", "1:02:10"], [3570, 3670, 3730]),
        (["1:23.5", "0:59.25"], [83.5, 59.25]),
        (["37:30", "40:00"], [135_000, 144_000]),
        (
            ["1h 30m", "45 min", "2 hours and 5 seconds", "1h05", "1,5 h"],
            [5400, 2700, 7205, 3900, 5400],
        ),
        (["PT1H30M", "P1DT2S"], [5400, 86_402]),
    ],
)
def test_durations(column, cells, seconds):
    assert column(cells)[:2] == ("duration", seconds)
    assert column(cells, types={"a": "number"})[1] == seconds


def test_a_time_of_day_is_no_duration_unless_that_is_said(column):
    cells = ["08:15:00", "17:24:00"]
    assert column(cells)[0] == "date"
    assert (
        column(cells, "shift_length")[0] == column(cells, types={"a": "duration"})[0] == "duration"
    )
    with pytest.raises(EtabliError, match="'P1M' is not a duration"):
        column(["P1M"], types={"a": "duration"})


@pytest.mark.parametrize("zone", ["GMT+2", "UTC+02:00", "GMT+0200 (CEST)", "utc +2", "+02:00"])
def test_an_offset_counts_eastwards(column, zone):
    cells = [f"2023-05-01 12:35:00 {zone}", "2023-05-01 05:05:00 GMT-5:30"]
    assert column(cells)[1] == [pd.Timestamp("2023-05-01 10:35")] * 2


def test_a_nanosecond_costs_no_other_date_its_year(column):
    assert column(["1484-07-23", "2020-01-01 00:00:00.123456789"])[1][0].year == 1484


def plants(rows=240):
    rng = np.random.default_rng(0)
    genotype = rng.choice(["AA", "Aa", "aa"], rows)
    height = pd.Series(genotype).map({"AA": 30, "Aa": 20, "aa": 10}) + rng.normal(0, 1, rows)
    return pd.DataFrame({"genotype": genotype, "tray": rng.random(rows), "height": height})


@pytest.mark.slow
@pytest.mark.parametrize(("target", "kind"), [("height", "linear_regression"), ("genotype", "knn")])
def test_init_keeps_letter_case_where_it_tells_labels_apart(study, target, kind):
    made = study(plants(), target, kind).run()
    assert read_settings(made.folder).data.case == "keep"
    assert any("data.case: keep" in line and "genotype" in line for line in made.explanation)
    new = pd.DataFrame({"genotype": ["AA", "Aa", "aa"], "tray": 0.5, "height": [30, 20, 10]})
    answers = etabli.load(made.folder).predict(new)
    expected = pytest.approx([30, 20, 10], abs=1) if target == "height" else ["AA", "Aa", "aa"]
    assert answers.tolist() == expected


def test_a_rare_spelling_is_still_a_slip(study):
    rows = plants().assign(genotype=["tall", "short"] * 119 + ["Tall", "SHORT"])
    made = study(rows, "height", "linear_regression").prepare()
    assert read_settings(made.folder).data.case == "merge"
    assert set(made.rows("train").genotype) == {"tall", "short"}
    assert any("data.case: keep" in note for note in made.audit["notes"])
    stated = study(plants(), "height", "linear_regression", ["data.case=merge"]).prepare()
    assert stated.flagged("constant") == ["genotype"]


def chores(rows=200):
    rng = np.random.default_rng(0)
    minutes = rng.integers(10, 3000, rows)
    tools = [";".join(rng.choice(list("abcd"), rng.integers(1, 4), False)) for _ in minutes]
    took = [f"{one // 60}:{one % 60:02}:00" for one in minutes]
    return pd.DataFrame({"size": minutes + rng.random(rows), "tools": tools, "took": took})


def test_a_duration_is_predicted_in_seconds(study):
    made = study(chores(), "took", "linear_regression").run()
    answer = etabli.load(made.folder).predict(pd.DataFrame({"size": [1500.5], "tools": ["a;c"]}))
    assert answer == pytest.approx([90_000], rel=0.01)


@pytest.mark.slow
def test_every_family_takes_tags_and_durations(study):
    drawn = study(
        chores(), None, "gan,identity", ["models.gan.params.steps=1"], task="generation"
    ).run()
    sample = etabli.load(drawn.folder, "identity").sample(20)
    assert set(sample.took) <= set(chores().took) and sample.tools.str.fullmatch("[a-d;]+").all()
    rules = study(chores(), None, "", ["data.layout=columns"], task="rules").run()
    assert "tools=a" in etabli.load(rules.folder)._model.encoder.items_
    assert study(chores(), None, "kmeans", task="clustering").run().board["best"] == "kmeans"


@pytest.mark.parametrize("name", ["", "Unnamed: 0", "Unnamed: 0.1", "__index_level_0__"])
@pytest.mark.parametrize("is_shuffled", [False, True])
def test_an_index_with_gaps_is_no_feature(study, name, is_shuffled):
    rng = np.random.default_rng(0)
    index = np.sort(rng.choice(5000, 120, replace=False))
    rows = pd.DataFrame({name: index, "width": rng.random(120), "cracked": index > 2500})
    made = study(rows.sample(frac=1, random_state=0) if is_shuffled else rows, "cracked", "knn")
    assert made.prepare().json("data/processed/plan.json")["features"] == ["width"]
