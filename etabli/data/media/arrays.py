"""Images and signals that come as arrays: IDX files, and .npz with `x` and `y`."""

import io
import re
import zipfile
from pathlib import Path

import numpy as np

from etabli.core.errors import EtabliError, listing
from etabli.data.archives import check_decompressed, decompress
from etabli.data.media.description import Media
from etabli.settings.sections import Limits, Medium

IDX_IMAGES = b"\0\0\x08\x03"
CHANNELS = (1, 3, 4)


def find_labels_file(path: Path) -> Path | None:
    """Return the file of labels next to an IDX file of images, or None if there is none.

    For example, train-images-idx3-ubyte.gz has its labels in train-labels-idx1-ubyte.gz.
    """
    name = re.sub(r"images(.*)idx3", r"labels\1idx1", path.name)
    names = [name, name.removesuffix(".gz"), f"{name}.gz"] if name != path.name else []
    return next(
        (path.with_name(candidate) for candidate in names if path.with_name(candidate).is_file()),
        None,
    )


def read_arrays(path: Path, limits: Limits) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the data `x` and the labels `y` of an IDX or .npz file. `y` is None if absent.

    One-hot labels are converted to class numbers.
    """
    content = decompress(path, limits)
    if content.startswith(IDX_IMAGES):
        labels_path = find_labels_file(path)
        x, y = (
            _parse_idx(content),
            _parse_idx(decompress(labels_path, limits)) if labels_path else None,
        )
    else:
        try:
            saved = np.load(io.BytesIO(content), allow_pickle=False)
            check_decompressed(sum(member.file_size for member in saved.zip.infolist()), limits)
            if "x" not in saved:
                raise EtabliError(f"it needs the arrays x and y, and has: {listing(saved)}.")
            x, y = saved["x"], saved.get("y")
        except EtabliError:
            raise
        except (ValueError, OSError, EOFError, AttributeError, zipfile.BadZipFile) as error:
            raise EtabliError(
                f"this is not an .npz file of plain arrays: {error}. "
                "Save numeric or string arrays with numpy.savez."
            ) from None
    if y is not None:
        y = y.argmax(axis=1) if y.ndim == 2 and y.shape[1] > 1 and _is_one_hot(y) else y.ravel()
        if len(y) != len(x):
            raise EtabliError(
                f"there are {len(x):,} rows of data and {len(y):,} labels. "
                "Give exactly one label per row."
            )
    return x, y


def _is_one_hot(y: np.ndarray) -> bool:
    """Return whether each row has exactly one 1, and 0 elsewhere."""
    return bool(np.isin(y, (0, 1)).all() and (y.sum(axis=1) == 1).all())


def _parse_idx(content: bytes) -> np.ndarray:
    """Parse the bytes of an IDX file into an array."""
    shape = np.frombuffer(content, ">u4", content[3], 4).tolist()
    values = np.frombuffer(content, np.uint8, offset=4 + 4 * len(shape))
    if values.size != np.prod(shape):
        raise EtabliError(
            "the IDX file does not have the size that its header states. Get a new copy of it."
        )
    return values.reshape(shape)


def infer_media(x: np.ndarray, stated: Medium | None) -> Media:
    """Infer whether the array holds images or signals, their shape, and the range of pixels.

    `stated` is the medium that the user gave in data.medium, if any.
    """
    if x.dtype.kind not in "buif" or not 2 <= x.ndim <= 4 or not len(x):
        raise EtabliError(
            "x must be a numeric array in which each row is an image or a signal "
            f"(channels × time). Its shape is {x.shape}."
        )
    is_picture = x.ndim == 4 or (x.ndim == 3 and (x.dtype == np.uint8 or x.shape[1] == x.shape[2]))
    if (stated or ("image" if is_picture else "signal")) != "image":
        return Media(medium="signal", shape=list(_reshape_signals(x).shape[1:]))
    low, high = float(np.nanmin(x)), float(np.nanmax(x))
    span = (
        [0.0, 255.0]
        if x.dtype == np.uint8
        else [0.0, 1.0]
        if 0 <= low <= high <= 1
        else [low, high]
    )
    return Media(medium="image", shape=list(_reshape_images(x).shape[1:]), span=span)


def convert(x: np.ndarray, media: Media) -> np.ndarray:
    """Convert the array to the study's layout: channels first, uint8 images or float32 signals.

    Raise an error if the shape, or the scale of the pixels, differs from that of training.
    """
    rows = _reshape_signals(x) if media.medium == "signal" else _reshape_images(x)
    if list(rows.shape[1:]) != media.shape:
        raise EtabliError(
            f"each row must have the shape {tuple(media.shape)}, not {rows.shape[1:]}."
        )
    if media.medium == "signal":
        return np.where(np.isfinite(rows), rows, np.nan).astype(np.float32)
    low, high = media.span
    # Bytes run from black to white, unless training had smaller counts that bytes can hold too.
    if rows.dtype == np.uint8 and not (low >= 0 and 1 < high < 255):
        return rows
    if high > 2 and rows.dtype.kind == "f" and 0 < np.nanmax(rows) <= 1:
        raise EtabliError(
            f"these pixel values are at most 1, but in training they went from {low:g} to "
            f"{high:g}. Rescale the images to that range."
        )
    return np.asarray(
        np.nan_to_num((rows - low) / (high - low or 1) * 255).round().clip(0, 255), np.uint8
    )


def _reshape_signals(x: np.ndarray) -> np.ndarray:
    """Return signals as rows × channels × time, adding a channel axis if there is none."""
    return x[:, None] if x.ndim == 2 else x


def _reshape_images(x: np.ndarray) -> np.ndarray:
    """Return images as rows × channels × height × width, without any alpha channel."""
    if x.ndim == 3:
        return x[:, None]
    if x.ndim != 4 or not {x.shape[1], x.shape[3]} & set(CHANNELS):
        raise EtabliError(
            f"images need a height, a width and 1, 3 or 4 channels, not {x.shape[1:]}."
        )
    return (x.transpose(0, 3, 1, 2) if x.shape[3] in CHANNELS else x)[:, :3]
