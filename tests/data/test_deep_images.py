"""Images of more than eight bits a channel."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

import etabli
from etabli.data.media import images
from etabli.data.media.description import Media
from tests.support import stripes


def saved(pixels):
    if pixels.ndim == 2:
        Image.fromarray(pixels).save(file := io.BytesIO(), "TIFF")
        return file.getvalue()
    # Pillow writes no colour of sixteen bits.
    lines = b"".join(b"\0" + line.astype(">u2").tobytes() for line in pixels)
    head = struct.pack(">IIBBBBB", pixels.shape[1], len(pixels), 16, 2, 0, 0, 0)
    chunks = (b"IHDR" + head, b"IDAT" + zlib.compress(lines), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(one) - 4) + one + struct.pack(">I", zlib.crc32(one)) for one in chunks
    )


def converted(*arrays):
    files = list(map(saved, arrays))
    media = images.infer_media(np.array(list(map(images.measure, files))), None)
    return [images.convert(file, media).ravel().tolist() for file in files]


@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [(260, 300, "uint16"), (0, 1, "float32"), (-1000, 3000, "int32"), (40_000, 40_100, "uint16")],
)
def test_one_range_serves_all_images(low, high, dtype):
    middle = (low + high) / 2
    dark, bright = np.array([[[low, middle]], [[middle, high]]], dtype)
    assert converted(dark, bright) == [[0, 128], [128, 255]]


def test_colour_keeps_its_low_byte():
    assert converted(np.array([[[260, 280, 300]]], "uint16")) == [[0, 128, 255]]


def test_images_that_fill_their_bits_and_older_models_are_as_they_were():
    assert converted(np.array([[300, 60_000]], "uint16")) == [[1, 234]]
    assert converted(np.array([[3.7, 250]], "float32")) == [[3, 250]]
    older = Media(medium="image", shape=[1, 1, 2])
    assert images.convert(saved(np.array([[260, 520]], "uint16")), older).tolist() == [[[1, 2]]]


def test_new_images_are_scaled_as_in_training(study, tmp_path):
    for number, (pixels, label) in enumerate(zip(*stripes(60), strict=True)):
        (tmp_path / "scans" / label).mkdir(parents=True, exist_ok=True)
        (tmp_path / f"scans/{label}/{number}.tif").write_bytes(saved(np.float32(pixels / 300)))
    model = etabli.load(study(tmp_path / "scans", None, "svm").run().folder)
    assert model.predict(tmp_path / "scans/down/1.tif").tolist() == ["down"]
    assert (model.predict(tmp_path / "scans/plain") == "plain").all()
