"""A simulated shop, as two files would hold it."""

import numpy as np
import pandas as pd

QUERY = """\
SELECT c.*, count(o.amount) AS orders, coalesce(sum(o.amount), 0) AS spent
FROM customers c LEFT JOIN orders o USING (customer)
GROUP BY ALL"""


def shop(size=600, seed=0):
    """Customers and their orders. Those who spend a small share of their income leave."""
    rng = np.random.default_rng(seed)
    customers = pd.DataFrame(
        {
            "customer": rng.permutation(size) + 1000 * (seed + 1),
            "joined": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 1500, size), "D"),
            "region": rng.choice(["north", "south", "east"], size),
            "income": rng.lognormal(10, 0.7, size).round(),
        }
    )
    buyers = customers.iloc[rng.integers(0, size, 4 * size)]
    amounts = (buyers.income * rng.lognormal(-5, 0.6, len(buyers))).round(2)
    orders = pd.DataFrame({"customer": buyers.customer, "amount": amounts}).reset_index(drop=True)
    spent = customers.customer.map(orders.groupby("customer").amount.sum()).fillna(0)
    leaves = spent / customers.income + rng.normal(0, 0.008, size) < 0.016
    return customers.assign(churned=np.where(leaves, "yes", "no")), orders
