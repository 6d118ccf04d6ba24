"""Pictures of any size and mode, to bytes of one shape: channels × height × width."""

import io

import numpy as np
from PIL import Image, ImageOps

from etabli.data.media.description import Media

LONGEST_SIDE = 64
UNREADABLE = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)


def open_image(content: bytes) -> Image.Image:
    """Upright, with eight bits a channel, and with what is transparent as white."""
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
    if image.mode.startswith("I"):  # Pillow would clip sixteen bits, not scale them
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("L" if image.mode in ("1", "L") else "RGB")


def measure(content: bytes) -> tuple[float, ...]:
    """Whether it has colour, its height and its width."""
    image = open_image(content)
    small = np.asarray(image.resize((16, 16)).convert("RGB"))
    return float(np.ptp(small, axis=2).max() > 2), image.height, image.width


def settle(measures: np.ndarray, side: int | None) -> Media:
    """The median size, reduced to LONGEST_SIDE, or brought to the side that is stated."""
    size = np.median(measures[:, 1:], axis=0)
    size *= (side or min(size.max(), LONGEST_SIDE)) / size.max()
    height, width = size.round().clip(1).astype(int).tolist()
    return Media(medium="image", shape=[3 if measures[:, 0].any() else 1, height, width])


def convert(content: bytes, media: Media) -> np.ndarray:
    return fitted(open_image(content), media.shape)


def fitted(image: Image.Image, shape: list[int]) -> np.ndarray:
    image = image.convert("L" if shape[0] == 1 else "RGB")
    pixels = np.asarray(image.resize((shape[2], shape[1]), Image.Resampling.BILINEAR))
    return np.atleast_3d(pixels).transpose(2, 0, 1)


def as_picture(pixels: np.ndarray) -> Image.Image:
    return Image.fromarray(pixels[0] if len(pixels) == 1 else pixels.transpose(1, 2, 0))
