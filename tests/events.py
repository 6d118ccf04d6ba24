"""Simulated event logs."""

import numpy as np
import pandas as pd

START = pd.Timestamp("2024-01-01")
CHURN = [
    "data.events={table: orders, entity: customer, time: ordered_at, cutoffs: 1 month, "
    "horizon: 60 days, label: count(*) = 0}"
]
BY_HAND = """
SELECT c.*, k.cutoff, {feature}
  NOT EXISTS (SELECT 1 FROM orders o WHERE o.customer = c.customer
    AND o.ordered_at >= k.cutoff AND o.ordered_at < k.cutoff + INTERVAL 60 DAY) AS churned
FROM customers c, (SELECT unnest(generate_series(
  TIMESTAMP '2024-03-01', TIMESTAMP '2024-10-01', INTERVAL 1 MONTH)) AS cutoff) k"""


def order_log(size=300, seed=0, days=365, is_chance=False):
    """Customers and their orders. By chance, all order at one constant rate and nobody leaves."""
    rng = np.random.default_rng(seed)
    customers = pd.DataFrame(
        {
            "customer": [f"C{number:05}" for number in range(size)],
            "joined": START - pd.to_timedelta(rng.integers(1, 900, size), "D"),
            "region": rng.choice(["north", "south", "east"], size),
            "income": rng.lognormal(10, 0.5, size).round(),
        }
    )
    rates = np.full(size, 1 / 70) if is_chance else rng.gamma(3, 1 / 45, size)
    lives = np.full(size, days) if is_chance else rng.exponential(500, size).clip(0, days)
    buyers = np.repeat(np.arange(size), rng.poisson(rates * lives))
    seconds = (rng.random(len(buyers)) * lives[buyers] * 86_400).round()
    orders = pd.DataFrame(
        {
            "customer": customers.customer.to_numpy()[buyers],
            "ordered_at": START + pd.to_timedelta(seconds, "s"),
            "amount": rng.lognormal(3, 0.7, len(buyers)).round(2),
            "channel": rng.choice(["shop", "web"], len(buyers)),
            "product": rng.choice([f"p{number}" for number in range(25)], len(buyers)),
        }
    )
    return customers, orders.sort_values("ordered_at", ignore_index=True)


def files(customers, orders):
    return {"customers.csv": customers, "orders.csv": orders}
