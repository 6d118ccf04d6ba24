"""Conversion of recordings of any rate and length to log-mel spectrograms, as grey images."""

import io
import math

import numpy as np
import soundfile

from etabli.data.media.description import Media

HIGHEST_RATE, LONGEST_SECONDS = 16_000, 30
BANDS, MOST_FRAMES = 40, 96
WINDOW_SECONDS, HOP_SECONDS = 0.032, 0.016
DECIBELS = 70  # Anything this far below a recording's peak counts as silence.
CANCELLED = 0.1  # If the mix has less than this share of the channels' power, they cancelled out.
UNREADABLE = (soundfile.SoundFileError, ValueError)


def _read_mono(content: bytes) -> tuple[np.ndarray, int]:
    """Decode a sound file, and return its mono samples and its sample rate."""
    samples, rate = soundfile.read(io.BytesIO(content), always_2d=True)
    if not len(samples):
        raise ValueError("it holds no sound")
    samples = np.nan_to_num(samples)
    mixed, powers = samples.mean(axis=1), samples.var(axis=0)
    # Channels of opposite phase cancel out in the mix. In that case, use only the loudest.
    return mixed if mixed.var() >= CANCELLED * powers.mean() else samples[:, powers.argmax()], rate


def measure(content: bytes) -> tuple[float, ...]:
    """Return a recording's sample rate, and its length in seconds."""
    samples, rate = _read_mono(content)
    return rate, len(samples) / rate


def infer_media(measures: np.ndarray, side: int | None) -> Media:
    """Choose the common length and sample rate of the recordings, from each one's `measure`.

    The length covers 95% of them. The rate is the lowest one, since the top frequency bands would
    otherwise reveal each file's rate to a model. `side` sets the number of frames.
    """
    seconds = float(np.clip(np.quantile(measures[:, 1], 0.95), 0.1, LONGEST_SECONDS))
    frames = side or min(math.ceil(seconds / HOP_SECONDS), MOST_FRAMES)
    rate = int(min(measures[:, 0].min(), HIGHEST_RATE))
    return Media(medium="sound", shape=[1, BANDS, frames], rate=rate, seconds=round(seconds, 3))


def convert(content: bytes, media: Media) -> np.ndarray:
    """Decode a sound file to a uint8 log-mel spectrogram of the study's shape."""
    from scipy.signal import resample_poly

    samples, rate = _read_mono(content)
    samples = resample_poly(samples - samples.mean(), media.rate, rate)
    _, bands, frames = media.shape
    window, length = round(WINDOW_SECONDS * media.rate), round(media.seconds * media.rate)
    samples = _crop_to_loudest(samples, length)
    # A long recording has more windows than frames: each frame is then the mean of several.
    windows_per_frame = math.ceil(media.seconds / HOP_SECONDS / frames)
    starts = np.linspace(0, length - window, frames * windows_per_frame).astype(int)
    power = (
        np.abs(np.fft.rfft(samples[starts[:, None] + np.arange(window)] * np.hanning(window))) ** 2
    )
    energy = (
        (power @ _make_mel_filters(bands, window, media.rate).T)
        .reshape(frames, windows_per_frame, bands)
        .mean(1)
    )
    level = 10 * np.log10(energy.T[::-1] / max(energy.max(), 1e-20) + 1e-20)
    return np.asarray((255 * (1 + level / DECIBELS).clip(0, 1)).round().astype(np.uint8)[None])


def _crop_to_loudest(samples: np.ndarray, length: int) -> np.ndarray:
    """Return the loudest `length` consecutive samples. A shorter sound is padded on both sides."""
    if (spare := length - len(samples)) >= 0:
        return np.pad(samples, (spare // 2, spare - spare // 2))
    energy = np.cumsum(samples**2)
    start = (energy[length:] - energy[:-length]).argmax()
    return samples[start : start + length]


def _make_mel_filters(bands: int, window: int, rate: int) -> np.ndarray:
    """Return the mel filter bank: triangular filters, evenly spaced in perceived pitch."""
    mels = np.log1p(np.fft.rfftfreq(window, 1 / rate) / 700)
    centres, step = np.linspace(0, mels[-1], bands + 2, retstep=True)
    return np.asarray((1 - np.abs(mels - centres[1:-1, None]) / step).clip(0))
