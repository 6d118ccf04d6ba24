"""Association rules by Eclat: an itemset is the set of its baskets, as the bits of a number."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from etabli.core.errors import EtabliError
from etabli.estimators import base

Items = tuple[int, ...]


@dataclass
class RuleCounts:
    """For each rule: the baskets with its antecedent, with its consequent, and with both."""

    baskets: int
    antecedent: np.ndarray
    consequent: np.ndarray
    both: np.ndarray

    def measures(self) -> dict[str, np.ndarray]:
        with np.errstate(divide="ignore", invalid="ignore"):
            confidence = self.both / self.antecedent
            lift = confidence * self.baskets / self.consequent
            return {"support": self.both / self.baskets, "confidence": confidence, "lift": lift}


class AssociationRules(base.Estimator):
    """Rules with one item as their consequent, from a matrix of baskets by items.

    The search counts as it goes and stops at `max_rules`, which is why it is written here: a miner
    that returns only when it is done can't refuse a support that is too low.

    Parameters
    ----------
    min_support : float, default=0.01
        The least share of baskets that hold all of a rule's items.
    min_confidence : float, default=0.5
        The least share of baskets with the antecedent that also hold the consequent.
    max_items : int, optional
        The most items in a rule.
    max_rules : int, default=200000

    Attributes
    ----------
    rules_ : list of (tuple of int, int)
        Each rule's antecedent and consequent, as columns, by falling lift.

    Examples
    --------
    >>> AssociationRules(0.5, 1).fit([[1, 1], [1, 1], [1, 0]]).rules_
    [((1,), 0)]
    """

    _parameter_constraints: ClassVar = {
        "min_support": base.SHARE,
        "min_confidence": [base.Interval(base.Real, 0, 1, closed="both")],
        "max_items": [base.Interval(base.Integral, 2, None, closed="left"), None],
        "max_rules": base.COUNT,
    }

    def __init__(
        self,
        min_support: float = 0.01,
        min_confidence: float = 0.5,
        max_items: int | None = None,
        max_rules: int = 200_000,
    ) -> None:
        self.min_support = min_support
        self.min_confidence = min_confidence
        self.max_items = max_items
        self.max_rules = max_rules

    def fit(self, X: Any, y: Any = None) -> Self:
        baskets = sparse.csc_matrix(self._rows_to_fit(X) != 0)
        frequent: dict[Items, int] = {}
        for items, count in self._frequent_itemsets(baskets):
            frequent[items] = count
            self._check_size(len(frequent), "frequent itemsets")
        found = []
        for items, count in frequent.items():
            for index in range(len(items)) if len(items) > 1 else ():
                antecedent = items[:index] + items[index + 1 :]
                if count >= self.min_confidence * frequent[antecedent] - 1e-9:
                    lift = count / frequent[antecedent] / frequent[items[index],]
                    found.append((-lift, -count, antecedent, items[index]))
            self._check_size(len(found), "rules")
        self.rules_ = [(antecedent, consequent) for _, _, antecedent, consequent in sorted(found)]
        self.counts_ = self.count(baskets)
        return self

    def _check_size(self, size: int, what: str) -> None:
        if size > self.max_rules:
            raise EtabliError(
                f"min_support: {self.min_support:g} gives over {self.max_rules:,} {what}. "
                "Raise it, or bound the length of a rule with max_items, or raise max_rules."
            )

    def _frequent_itemsets(self, baskets: Any) -> Iterator[tuple[Items, int]]:
        least = max(math.ceil(self.min_support * baskets.shape[0] - 1e-9), 1)
        common = np.flatnonzero(baskets.getnnz(axis=0) >= least)
        bits = _bits(baskets, common.tolist())
        # All pairs at once: with many items, trying each would be the slow part.
        whole = baskets[:, common].astype(np.int32)
        pairs = sparse.triu(whole.T @ whole >= least, 1).tolil().rows

        def extend(
            items: Items, covered: int, others: Sequence[int]
        ) -> Iterator[tuple[Items, int]]:
            yield items, covered.bit_count()
            if len(items) != self.max_items:
                kept = [other for other in others if (covered & bits[other]).bit_count() >= least]
                for index, other in enumerate(kept):
                    yield from extend((*items, other), covered & bits[other], kept[index + 1 :])

        for item, partners in zip(common.tolist(), pairs, strict=True):
            yield from extend((item,), bits[item], common[partners].tolist())

    def _matches(self, X: Any) -> Iterator[tuple[int, int]]:
        """For each rule, the baskets with its antecedent and those with its consequent."""
        used = {
            item for antecedent, consequent in self.rules_ for item in (*antecedent, consequent)
        }
        bits = _bits(sparse.csc_matrix(X), sorted(used))
        for (first, *rest), consequent in self.rules_:
            covered = bits[first]
            for item in rest:
                covered &= bits[item]
            yield covered, bits[consequent]

    def count(self, X: Any) -> RuleCounts:
        sizes = [(a.bit_count(), c.bit_count(), (a & c).bit_count()) for a, c in self._matches(X)]
        return RuleCounts(X.shape[0], *np.array(sizes, int).reshape(-1, 3).T)

    def suggest(self, X: Any, most: int) -> list[list[int]]:
        """For each basket, the most confident rules that add an item to it, one for each item."""
        chosen: list[list[int]] = [[] for _ in range(X.shape[0])]
        matches, full = list(self._matches(X)), 0
        closed: dict[int, int] = {}  # for each item, the baskets that have it or were offered it
        for rule in np.argsort(-self.counts_.measures()["confidence"], kind="stable").tolist():
            (antecedent, consequent), item = matches[rule], self.rules_[rule][1]
            new = antecedent & ~(closed.setdefault(item, consequent) | full)
            closed[item] |= new
            for basket in _indices(new):
                chosen[basket].append(rule)
                if len(chosen[basket]) == most:
                    full |= 1 << basket
        return chosen


def _bits(baskets: Any, items: list[int]) -> dict[int, int]:
    bits = {}
    for item in items:
        holds = np.zeros(baskets.shape[0], bool)
        holds[baskets.indices[baskets.indptr[item] : baskets.indptr[item + 1]]] = True
        bits[item] = int.from_bytes(np.packbits(holds, bitorder="little").tobytes(), "little")
    return bits


def _indices(bits: int) -> list[int]:
    packed = np.frombuffer(bits.to_bytes((bits.bit_length() + 7) // 8, "little"), np.uint8)
    return list(np.flatnonzero(np.unpackbits(packed, bitorder="little")).tolist())
