"""Conversion of images of any size and mode to bytes of one shape: channels × height × width."""

import io

import numpy as np
from PIL import Image, ImageFile, ImageOps

from etabli.data.media.description import Media

LONGEST_SIDE = 64
NEARLY_WHITE, DARK = 240, (64, 64, 64, 255)
OTHER_BYTE: dict[object, str] = {"RGB;16B": "RGB;16L", "RGB;16L": "RGB;16B", "RGB;16N": "RGB;16B"}
UNREADABLE = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)


def open_image(content: bytes, deep_span: list[float] | None) -> Image.Image:
    """Open an image upright, as 8-bit grey or RGB, with transparent areas in white.

    `deep_span` gives the values for black and white in an image of more than 8 bits.
    """
    image, deep = _open_with_deep_values(content)
    if deep is not None and (deep_span or image.mode != "F"):
        low, high = deep_span or (0, 2**16)
        levels = np.nan_to_num((deep - low) / (high - low or 1) * 256).clip(0, 255)
        image = Image.fromarray(levels.astype(np.uint8))
    if image.has_transparency_data:
        image = _fill_transparency(image.convert("RGBA"))
    return image.convert("L" if image.mode in ("1", "L") else "RGB")


def _fill_transparency(image: Image.Image) -> Image.Image:
    """Put an RGBA image on a white background. A white shape, which would vanish, is drawn dark."""
    background, alpha = Image.new("RGBA", image.size, "white"), image.getchannel("A")
    composite = Image.alpha_composite(background, image)
    if np.asarray(composite).min() >= NEARLY_WHITE and np.ptp(np.asarray(alpha)):
        background.paste(DARK, mask=alpha)
        return background
    return composite


def _open_with_deep_values(content: bytes) -> tuple[Image.Image, np.ndarray | None]:
    """Return the upright image, and its exact values if they have over 8 bits, or else None.

    Pillow would clip or truncate such values.
    """
    file = Image.open(io.BytesIO(content))
    low_bytes = _read_low_bytes(content) if _get_raw_mode(file) in OTHER_BYTE else None
    image = ImageOps.exif_transpose(file)
    if low_bytes is not None:
        return image, np.asarray(image, float) * 256 + low_bytes
    return image, np.asarray(image, float) if image.mode.startswith(("I", "F")) else None


def _get_raw_mode(file: ImageFile.ImageFile) -> object:
    """Return Pillow's raw mode for the file, such as "RGB;16B", if it has one."""
    arguments = file.tile[0].args if file.tile else None
    return arguments[0] if isinstance(arguments, tuple) and arguments else arguments


def _read_low_bytes(content: bytes) -> np.ndarray:
    """Return the low bytes of a 16-bit colour image.

    Pillow keeps only the high byte. When it is told the opposite byte order, it keeps the low one.
    """
    file = Image.open(io.BytesIO(content))
    other = OTHER_BYTE[_get_raw_mode(file)]
    file.tile = [
        tile._replace(args=(other, *tile.args[1:]) if isinstance(tile.args, tuple) else other)
        for tile in file.tile
    ]
    return np.asarray(ImageOps.exif_transpose(file))


def measure(content: bytes) -> tuple[float, ...]:
    """Return an image's colour flag (0 or 1), height, width, minimum and maximum.

    The last two are infinite unless the image has more than 8 bits per channel.
    """
    deep = _open_with_deep_values(content)[1] if _may_be_deep(content) else None
    known = deep[np.isfinite(deep)] if deep is not None else np.empty(0)
    ends = [float(known.min()), float(known.max())] if known.size else None
    image = open_image(content, ends)
    small = np.asarray(image.resize((16, 16)).convert("RGB"))
    has_colour = float(np.ptp(small, axis=2).max() > 2)
    return has_colour, image.height, image.width, *(ends or (np.inf, -np.inf))


def _may_be_deep(content: bytes) -> bool:
    """Return whether the image's mode allows more than 8 bits per channel."""
    file = Image.open(io.BytesIO(content))
    return file.mode.startswith(("I", "F")) or _get_raw_mode(file) in OTHER_BYTE


def infer_media(measures: np.ndarray, side: int | None) -> Media:
    """Choose the common shape and value range of the images, from each one's `measure`.

    The size is the median size, scaled so that its longer side is `side`, or else at most
    LONGEST_SIDE. It has three channels if any image has colour.
    """
    size = np.median(measures[:, 1:3], axis=0)
    size *= (side or min(size.max(), LONGEST_SIDE)) / size.max()
    height, width = size.round().clip(1).astype(int).tolist()
    return Media(
        medium="image",
        shape=[3 if measures[:, 0].any() else 1, height, width],
        deep_span=_choose_span(*_find_usual_extremes(measures[:, 3], measures[:, 4])),
    )


def _find_usual_extremes(lows: np.ndarray, highs: np.ndarray) -> tuple[float, float]:
    """Return the lowest and highest pixel values over all files, ignoring outlying files.

    A hot pixel, for example, puts a file's maximum far beyond that of the others.
    """
    lows, highs = lows[np.isfinite(lows)], highs[np.isfinite(highs)]
    if not len(lows):
        return np.inf, -np.inf
    low, high = np.quantile(lows, 0.1, method="higher"), np.quantile(highs, 0.9, method="lower")
    reach = 2 * (high - low) or np.inf
    return lows[lows >= low - reach].min(), highs[highs <= high + reach].max()


def _choose_span(low: float, high: float) -> list[float] | None:
    """Return the values to map to black and white, or None if no image has over 8 bits.

    That is the full 8-bit or 16-bit range if the images fill half of it, or else their own range.
    """
    for full in (2**8, 2**16):
        if low >= 0 and high < full <= 2 * (high - low):
            return [0, full]
    return [float(low), float(high)] if low <= high else None


def convert(content: bytes, media: Media) -> np.ndarray:
    """Decode an image file to a uint8 array of the study's shape."""
    return resize_to_shape(open_image(content, media.deep_span), media.shape)


def resize_to_shape(image: Image.Image, shape: list[int]) -> np.ndarray:
    """Resize an image to `shape`, and return it as an array of channels × height × width."""
    image = image.convert("L" if shape[0] == 1 else "RGB")
    pixels = np.asarray(image.resize((shape[2], shape[1]), Image.Resampling.BILINEAR))
    return np.atleast_3d(pixels).transpose(2, 0, 1)


def to_pillow_image(pixels: np.ndarray) -> Image.Image:
    """Return an array of channels × height × width as a Pillow image."""
    return Image.fromarray(pixels[0] if len(pixels) == 1 else pixels.transpose(1, 2, 0))
