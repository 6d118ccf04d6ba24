"""A simulated log of what people listen to, for the example of recommendation."""

import random
from datetime import datetime, timedelta
from pathlib import Path

GENRES = ("blues", "classical", "disco", "folk", "jazz", "metal", "reggae", "soul")
ALBUMS_OF_A_GENRE, LISTENERS, DAYS = 50, 800, 360


def write_plays(path: Path) -> None:
    """Write the albums that 800 listeners play in a year.

    Each listener likes two genres. Some albums are better liked, and each is played most when new.
    """
    rng, plays = random.Random(0), []
    albums = [
        (f"{genre}-{number:02}", genre, rng.uniform(-DAYS, DAYS), rng.paretovariate(2))
        for genre in GENRES
        for number in range(ALBUMS_OF_A_GENRE)
    ]
    for listener in range(LISTENERS):
        liked, first_day = rng.sample(GENRES, 2), max(rng.uniform(-2 * DAYS, DAYS), 0)
        for _ in range(1 + int(rng.expovariate(1 / 18))):
            day = rng.uniform(first_day, DAYS)
            weights = [
                appeal * (12 if genre in liked else 1) * (day > out) / (1 + abs(day - out) / 90)
                for _, genre, out, appeal in albums
            ]
            plays.append((day, f"L{listener:03}", rng.choices(albums, weights)[0][0]))
    start = datetime(2025, 1, 1)
    lines = [
        f"{who},{album},{start + timedelta(day):%Y-%m-%d %H:%M}\n"
        for day, who, album in sorted(plays)
    ]
    path.write_text("listener,album,played_at\n" + "".join(lines), newline="")
