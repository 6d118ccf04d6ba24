"""Images, sounds and signals, from files as people keep them to predictions."""

import gzip
import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile
from PIL import Image
from safetensors.numpy import load_file

import etabli
from etabli.core.errors import EtabliError
from etabli.data.media.description import Media, stack_byte_cells
from etabli.data.media.ingestion import ingest_media
from etabli.prediction.batch import predict_file
from etabli.settings.sections import Data, ReadOptions
from tests.support import Study, customers, stripes

QUICK = ["validation.folds=2", "models.cnn.params={channels: [8], hidden: [], learning_rate: 0.02}"]


def read(path, **settings):
    dataset = ingest_media(path, None, Data(path="data/raw/x", **settings), "category")
    media = Media.model_validate(dataset.schema.details)
    return dataset, stack_byte_cells(dataset.rows.content, media.dtype).reshape(-1, *media.shape)


def save(folder, name, image, **options):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    image.save(folder / name, **options)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, (x, y) = tmp_path_factory.mktemp("pictures"), stripes(90)
    for number, (pixels, label) in enumerate(zip(x, y, strict=True)):
        image = Image.fromarray(pixels).resize([12 + number % 3] * 2)
        save(folder, f"{label}/{number}.{'jpg' if number % 2 else 'PNG'}", image)
    save(folder, ".thumbnails/0.png", image)
    (folder / "across/broken.png").write_bytes(b"\x89PNG and nothing more")
    (folder / "across/.DS_Store").write_bytes(b"\0")
    return folder


@pytest.fixture(scope="module")
def made(folder, tmp_path_factory):
    kinds = "logistic_regression,cnn,ensemble"
    return Study(tmp_path_factory.mktemp("study"), folder, models=kinds, settings=QUICK).run()


def test_a_folder_is_learnt_by_networks_and_classical_kinds_alike(made):
    assert made.board["classes"] == ["across", "down", "plain"] and made.audit["rows"] == 90
    assert "Skipped 'across/broken.png', which can't be read." in made.audit["notes"]
    assert made.models["cnn"]["test"]["accuracy"] > 0.9 and len(made.models) == 3
    weights = load_file(made.folder / "models/trained/cnn/model-001.safetensors")
    assert (8, 1, 3, 3) in [one.shape for one in weights.values()]
    assert made.json("models/trained/cnn/model-001.json")[0]["input_shape"] == [1, 13, 13]


def test_predictions_name_each_file(made, folder, tmp_path):
    model, output = etabli.load(made.folder, "cnn"), tmp_path / "out.csv"
    predict_file(model, folder, output, [], ReadOptions())
    answers = pd.read_csv(output)
    assert (answers.file.str.partition("/")[0] == answers.prediction).mean() > 0.9
    assert len(answers) == 90
    predict_file(model, folder / answers.file[0], output, [], ReadOptions())
    assert pd.read_csv(output).iloc[0, 2:].tolist() == pytest.approx(
        answers.iloc[0, 2:].tolist(), abs=1e-5
    )


@pytest.mark.slow
def test_mlflow_has_the_loss_curves_and_a_model_that_takes_files(made, folder):
    run, file = made.logged()["cnn"], next((folder / "down").iterdir())
    assert len(made.client.get_metric_history(run.info.run_id, "validation_loss_curve")) > 5
    answer = made.loaded(run).predict(pd.DataFrame({"content": [file.read_bytes()]}))
    assert answer.prediction.tolist() == ["down"]


@pytest.mark.slow
def test_the_worst_mistakes_are_pictures(study, folder):
    made = study(folder, models="baseline").run().draw()
    assert "most confidently wrong" in (made.folder / "metrics/report.html").read_text("utf-8")


def test_every_way_to_save_a_picture_gives_the_same_pixels(tmp_path):
    pixels = np.arange(48, dtype=np.uint8).reshape(6, 8) * 5
    grey, turned = Image.fromarray(pixels), Image.Exif()
    turned[0x0112] = 6
    save(tmp_path, "a/grey.png", grey)
    save(tmp_path, "a/deep.png", Image.fromarray(pixels.astype(np.uint16) * 257))
    save(tmp_path, "a/turned.png", grey.rotate(90, expand=True), exif=turned)
    for mode in ("RGB", "RGBA", "P", "LA"):
        save(tmp_path, f"b/{mode}.png", grey.convert(mode))
    assert (read(tmp_path)[1] == pixels).all()
    save(tmp_path, "b/red.bmp", Image.new("RGB", (30, 20), "red"))
    assert read(tmp_path)[1][-1, :, 0, 0].tolist() == [255, 0, 0]


def test_an_archive_is_its_folder_and_loose_files_have_no_label(tmp_path):
    for name in ("cat/1.png", "dog/old/1.png", "unlabelled/1.png", "1.png"):
        save(tmp_path, f"pets/{name}", Image.new("L", (4, 4)))
    archive = shutil.make_archive(tmp_path / "pets", "zip", tmp_path, "pets")
    for path in (tmp_path / "pets", tmp_path / archive):
        assert read(path)[0].rows.label.fillna("").tolist() == ["", "cat", "dog", ""]
    for part in ("train", "test"):
        save(tmp_path, f"split/{part}/cat/1.png", Image.new("L", (4, 4)))
    with pytest.raises(EtabliError, match="--data and --test"):
        read(tmp_path / "split")


def test_idx_and_npz_agree(tmp_path):
    x, y = stripes(6)[0], np.arange(6, dtype=np.uint8) % 3
    for name, array in (("images-idx3", x), ("labels-idx1", y)):
        head = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
        (tmp_path / f"t-{name}-ubyte.gz").write_bytes(gzip.compress(head + array.tobytes()))
    np.savez(tmp_path / "floats.npz", x=x[..., None] / 255, y=np.eye(3)[y])
    for name in ("t-images-idx3-ubyte.gz", "floats.npz"):
        dataset, pixels = read(tmp_path / name)
        assert (pixels[:, 0] == x).all() and dataset.rows.label.tolist() == list("012012")


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"images": np.zeros((3, 4, 4))}, "needs the arrays x and y"),
        ({"x": np.zeros((3, 4, 4)), "y": np.zeros(2)}, "3 rows of data and 2 labels"),
        ({"x": np.array([{}], object)}, "not an .npz file of plain arrays"),
    ],
)
def test_wrong_arrays_are_explained(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(EtabliError, match=message):
        read(tmp_path / "a.npz")


def test_a_sound_is_the_same_at_any_rate_and_a_higher_one_is_higher(tmp_path):
    (tmp_path / "a").mkdir()
    files = [("1.wav", 8000, 500, 1), ("2.flac", 44100, 500, 2), ("3.wav", 16000, 2000, 1)]
    for name, rate, pitch, channels in files:
        tone = 0.5 * np.sin(2 * np.pi * pitch * np.arange(rate // 2) / rate)
        soundfile.write(tmp_path / "a" / name, np.tile(tone[:, None], channels), rate)
    low, same, high = read(tmp_path)[1][:, 0].astype(int)
    assert np.abs(low - same).mean() < 1
    assert high.mean(axis=1).argmax() < low.mean(axis=1).argmax() - 10


def test_signals_get_one_dimensional_convolutions(study, tmp_path):
    rng, y = np.random.default_rng(0), np.arange(80) % 2
    waves = np.sin(np.arange(48) * (0.3 + y[:, None, None]) + rng.uniform(0, 6, (80, 2, 1)))
    x = 1000 + 50 * waves + rng.normal(0, 10, waves.shape)
    x[0, 0, 5] = np.nan
    np.savez(tmp_path / "sensors.npz", x=x, y=y)
    made = study(tmp_path / "sensors.npz", models="cnn", settings=QUICK).run()
    assert "Conv1d" in str(made.json("models/trained/cnn/model-001.json"))
    assert (etabli.load(made.folder).predict(x) == y).mean() > 0.9


@pytest.mark.slow
def test_a_cnn_refuses_a_table_and_a_file_that_is_no_picture(study, made):
    with pytest.raises(EtabliError, match="cnn needs images"):
        study(customers(), "churn", "cnn")
    with pytest.raises(EtabliError, match="is not a readable image file"):
        etabli.load(made.folder).predict(pd.DataFrame({"content": [b"x"]}))
