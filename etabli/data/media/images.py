"""Pictures of any size and mode, to bytes of one shape: channels × height × width."""

import io

import numpy as np
from PIL import Image, ImageFile, ImageOps

from etabli.data.media.description import Media

LONGEST_SIDE = 64
NEARLY_WHITE, DARK = 240, (64, 64, 64, 255)
OTHER_BYTE: dict[object, str] = {"RGB;16B": "RGB;16L", "RGB;16L": "RGB;16B", "RGB;16N": "RGB;16B"}
UNREADABLE = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)


def open_image(content: bytes, deep_span: list[float] | None) -> Image.Image:
    """Upright, with eight bits a channel, and with what is transparent as white."""
    image, deep = _opened(content)
    if deep is not None and (deep_span or image.mode != "F"):
        low, high = deep_span or (0, 2**16)
        levels = np.nan_to_num((deep - low) / (high - low or 1) * 256).clip(0, 255)
        image = Image.fromarray(levels.astype(np.uint8))
    if image.has_transparency_data:
        image = _on_white(image.convert("RGBA"))
    return image.convert("L" if image.mode in ("1", "L") else "RGB")


def _on_white(image: Image.Image) -> Image.Image:
    """Fill what is transparent. A white shape, which would vanish, is drawn dark."""
    ground, alpha = Image.new("RGBA", image.size, "white"), image.getchannel("A")
    shown = Image.alpha_composite(ground, image)
    if np.asarray(shown).min() >= NEARLY_WHITE and np.ptp(np.asarray(alpha)):
        ground.paste(DARK, mask=alpha)
        return ground
    return shown


def _opened(content: bytes) -> tuple[Image.Image, np.ndarray | None]:
    """With its values if they have more than eight bits, which Pillow would clip or cut."""
    file = Image.open(io.BytesIO(content))
    low_bytes = _low_bytes(content) if _layout(file) in OTHER_BYTE else None
    image = ImageOps.exif_transpose(file)
    if low_bytes is not None:
        return image, np.asarray(image, float) * 256 + low_bytes
    return image, np.asarray(image, float) if image.mode.startswith(("I", "F")) else None


def _layout(file: ImageFile.ImageFile) -> object:
    arguments = file.tile[0].args if file.tile else None
    return arguments[0] if isinstance(arguments, tuple) and arguments else arguments


def _low_bytes(content: bytes) -> np.ndarray:
    """Of sixteen-bit colour, Pillow keeps one byte. Told the other order, it keeps the other."""
    file = Image.open(io.BytesIO(content))
    other = OTHER_BYTE[_layout(file)]
    file.tile = [
        tile._replace(args=(other, *tile.args[1:]) if isinstance(tile.args, tuple) else other)
        for tile in file.tile
    ]
    return np.asarray(ImageOps.exif_transpose(file))


def measure(content: bytes) -> tuple[float, ...]:
    """Whether it has colour, its height and its width; and its extremes, if it is deep."""
    deep = _opened(content)[1] if _may_be_deep(content) else None
    known = deep[np.isfinite(deep)] if deep is not None else np.empty(0)
    ends = [float(known.min()), float(known.max())] if known.size else None
    image = open_image(content, ends)
    small = np.asarray(image.resize((16, 16)).convert("RGB"))
    has_colour = float(np.ptp(small, axis=2).max() > 2)
    return has_colour, image.height, image.width, *(ends or (np.inf, -np.inf))


def _may_be_deep(content: bytes) -> bool:
    file = Image.open(io.BytesIO(content))
    return file.mode.startswith(("I", "F")) or _layout(file) in OTHER_BYTE


def settle(measures: np.ndarray, side: int | None) -> Media:
    """The median size, reduced to LONGEST_SIDE, or brought to the side that is stated."""
    size = np.median(measures[:, 1:3], axis=0)
    size *= (side or min(size.max(), LONGEST_SIDE)) / size.max()
    height, width = size.round().clip(1).astype(int).tolist()
    return Media(
        medium="image",
        shape=[3 if measures[:, 0].any() else 1, height, width],
        deep_span=_span(*_usual_extremes(measures[:, 3], measures[:, 4])),
    )


def _usual_extremes(lows: np.ndarray, highs: np.ndarray) -> tuple[float, float]:
    """Leave out the few files whose extremes lie far beyond the others', such as by a hot pixel."""
    lows, highs = lows[np.isfinite(lows)], highs[np.isfinite(highs)]
    if not len(lows):
        return np.inf, -np.inf
    low, high = np.quantile(lows, 0.1, method="higher"), np.quantile(highs, 0.9, method="lower")
    reach = 2 * (high - low) or np.inf
    return lows[lows >= low - reach].min(), highs[highs <= high + reach].max()


def _span(low: float, high: float) -> list[float] | None:
    """All of eight or sixteen bits, if the images fill half of that. Otherwise their own range."""
    for full in (2**8, 2**16):
        if low >= 0 and high < full <= 2 * (high - low):
            return [0, full]
    return [float(low), float(high)] if low <= high else None


def convert(content: bytes, media: Media) -> np.ndarray:
    return fitted(open_image(content, media.deep_span), media.shape)


def fitted(image: Image.Image, shape: list[int]) -> np.ndarray:
    image = image.convert("L" if shape[0] == 1 else "RGB")
    pixels = np.asarray(image.resize((shape[2], shape[1]), Image.Resampling.BILINEAR))
    return np.atleast_3d(pixels).transpose(2, 0, 1)


def as_picture(pixels: np.ndarray) -> Image.Image:
    return Image.fromarray(pixels[0] if len(pixels) == 1 else pixels.transpose(1, 2, 0))
