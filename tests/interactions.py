"""Simulated interactions of users with items."""

import numpy as np
import pandas as pd

ROLES = ["data.user=user", "data.item=item"]
BY_TIME = [*ROLES, "split.time=day"]


def plays(users=150, items=60, each=12, seed=0, tastes=6):
    """Each user draws four items in five from one group, whose first items are the commonest."""
    rng, count = np.random.default_rng(seed), users * each
    user = rng.integers(users, size=count)
    group = np.where(rng.random(count) < 0.8, user % tastes, rng.integers(tastes, size=count))
    item = group + tastes * (items // tastes * rng.random(count) ** 2).astype(int)
    hours = np.sort(rng.integers(24 * 100, size=count))
    return pd.DataFrame(
        {
            "user": pd.Index([f"{n:04}" for n in range(users)]).take(user),
            "item": pd.Index([f"i{n}" for n in range(items)]).take(item),
            "day": pd.Timestamp("2024") + pd.to_timedelta(hours, "h"),
        }
    )
