"""Files whose values were once lost or bent in silence."""

import datetime
import io
import zipfile

import numpy as np
import pandas as pd
import pytest
import soundfile
from PIL import Image

import etabli
from etabli.data.folders import list_files
from etabli.data.media import arrays, images, sounds
from etabli.data.tables.ingestion import ingest_table
from etabli.settings.sections import Data, Limits, Split
from tests.support import customers, spending


def read(path, **data):
    return ingest_table([path], None, Data(path="data/raw/x", **data), Split(), None)


@pytest.mark.parametrize("form", ["<0.{}", "> {}", "≤{}", "pending {}th"])
def test_no_data_row_is_skipped_as_a_heading(tmp_path, form):
    cells = [form.format(10 + n) for n in range(30)] + [f"{n / 7:.1f}" for n in range(70)]
    pd.DataFrame({"name": [f"s{n}" for n in range(100)], "conc": cells}).to_csv(
        tmp_path / "a", index=False
    )
    assert len(read(tmp_path / "a").rows) == 100


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["<5", "≥ 90", *(f"{n}.5" for n in range(10, 40))], [5, 90]),
        (["<=50K", ">50K"] * 16, ["<=50K", ">50K"]),
        (["<50", ">=50"] * 16, ["<50", ">=50"]),
        ([">3", "1", "2", "3"] * 8, [">3", "1"]),
    ],
)
def test_a_value_beyond_a_limit_is_that_limit_and_a_band_is_a_category(tmp_path, cells, expected):
    pd.DataFrame({"n": range(32), "crp": cells}).to_csv(tmp_path / "a", index=False)
    assert read(tmp_path / "a").rows.crp[:2].tolist() == expected


def test_a_limit_that_is_listed_as_missing_blanks_no_number(tmp_path):
    cells = ["<5", "5", *range(10, 40)]
    pd.DataFrame({"n": range(32), "crp": cells}).to_csv(tmp_path / "a", index=False)
    assert read(tmp_path / "a", missing=["<5"]).rows.crp[:2].isna().tolist() == [True, False]


def test_rows_of_metadata_below_the_header(tmp_path):
    top = [["Unit", "Index", "Index"], ["Frequency", "Quarter", "Quarter"], ["No. Obs", 40, 40]]
    body = [[day, 100 + n, 90.5 + n] for n, day in enumerate(pd.date_range("2012", periods=40))]
    rows = [[None, "North", "South"], *top, ["Series ID", "A1X", "A2X"], *body]
    pd.DataFrame(rows).to_excel(tmp_path / "a.xlsx", header=False, index=False)
    found = read(tmp_path / "a.xlsx").rows
    assert list(found)[1:] == ["North", "South"] and found.North.tolist() == [*range(100, 140)]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "years"), [("born", range(35, 49)), ("since", range(40, 99))])
def test_two_digit_years_of_the_past_never_fall_in_the_future(study, name, years):
    days = [f"{13 + n % 15}/06/{year}" for n, year in enumerate(np.resize(years, 300))]
    table = customers().assign(
        **{name: days}, due="25/12/" + pd.Series(np.resize(["31", "44"], 300))
    )
    made = study(table, "churn", "knn", acts=True).prepare()
    assert made.settings.data.last_year == {name: datetime.date.today().year}
    rows = made.rows("train")
    assert set(rows[name].dt.year) <= {1900 + year for year in years}
    assert set(rows.due.dt.year) == {2031, 2044}


@pytest.mark.parametrize(
    ("common", "rare", "positive"),
    [
        ("Yes", "No", "Yes"),
        ("true", "false", "true"),
        (1, 0, "1"),
        (1, 2, "2"),
        ("ham", "spam", "spam"),
    ],
)
def test_yes_is_the_positive_class_however_common(study, common, rare, positive):
    table = customers(90).assign(churn=np.resize([common, common, rare], 90))
    assert study(table, "churn", "knn").settings.data.positive == positive


@pytest.mark.slow
def test_dates_in_the_year_9999_are_drawn(study):
    table = spending().assign(until=pd.date_range("2020", periods=300).strftime("%d/%m/%Y"))
    table.loc[::6, "until"] = "31/12/9999"
    table.loc[::6, "spent"] += 90_000
    made = study(table, "spent", "decision_tree").run().draw()
    assert "until" in [effect["column"] for effect in made.json("metrics/tables.json")["effects"]]
    assert "effect_1" in etabli.Study(made.folder).figures


def as_png(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "png")
    return file.getvalue()


def converted(reader, contents):
    media = reader.infer_media(np.array([reader.measure(one) for one in contents]), None)
    return np.array([reader.convert(one, media) for one in contents])


def test_a_hot_pixel_in_one_deep_image_changes_no_other():
    pixels = np.random.default_rng(0).integers(100, 401, (20, 16, 16)).astype(np.uint16)
    clean = converted(images, list(map(as_png, pixels)))
    pixels[-1, 0, 0] = 65_535
    np.testing.assert_array_equal(converted(images, list(map(as_png, pixels)))[:-1], clean[:-1])


def test_a_white_shape_on_a_transparent_ground_is_seen():
    pixels = np.full((8, 8, 4), 255, np.uint8)
    pixels[:, :4, 3] = 0
    ((grey,),) = converted(images, [as_png(pixels)])
    assert grey[:, :4].min() == 255 and grey[:, 4:].max() < 100


def test_channels_of_opposite_phase_are_not_mixed_to_silence():
    tone, contents = np.sin(np.arange(2_000) / 3) / 2, []
    for other in (tone, -tone):
        soundfile.write(file := io.BytesIO(), np.column_stack([tone, other]), 8_000, format="wav")
        contents.append(file.getvalue())
    alike, inverted = converted(sounds, contents).astype(int)
    assert np.abs(alike - inverted).max() <= 1 and alike.max() == 255


def test_small_counts_are_scaled_alike_as_bytes_and_as_integers():
    counts = np.random.default_rng(0).integers(0, 17, (6, 8, 8))
    media = arrays.infer_media(counts, "image")
    assert (arrays.convert(counts.astype("uint8"), media) == arrays.convert(counts, media)).all()


def test_a_damaged_member_of_a_zip_is_named_as_damage(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "images.zip", "w") as archive:
        archive.writestr("cats/1.png", b"A" * 100)
    path.write_bytes(path.read_bytes().replace(b"A" * 100, b"B" * 100))
    with pytest.raises(ValueError, match="damaged"):
        [file.read() for file in list_files(path, Limits())]
