"""Association rules, mined with the Eclat algorithm.

A set of baskets is stored as a bit set: an integer with one bit for each basket.
"""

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
    """For each rule, the number of baskets with its antecedent, its consequent, and both."""

    baskets: int
    antecedent: np.ndarray
    consequent: np.ndarray
    both: np.ndarray

    def measures(self) -> dict[str, np.ndarray]:
        """Return the support, the confidence and the lift of each rule."""
        with np.errstate(divide="ignore", invalid="ignore"):
            confidence = self.both / self.antecedent
            lift = confidence * self.baskets / self.consequent
            return {"support": self.both / self.baskets, "confidence": confidence, "lift": lift}


class AssociationRules(base.Estimator):
    """Association rules with one item as their consequent, from a matrix of baskets by items.

    A rule says that a basket with some items (the antecedent) tends to hold another item too (the
    consequent). The search raises an error as soon as it passes `max_rules`. That is why no library
    is used: a miner that returns only when it has finished cannot refuse a support that is too low.

    Parameters
    ----------
    min_support : float, default=0.01
        The smallest share of baskets that must hold all of a rule's items.
    min_confidence : float, default=0.5
        Among the baskets with the antecedent, the smallest share that must also hold the
        consequent.
    max_items : int, optional
        The maximum number of items in a rule, including the consequent. By default there is no
        limit.
    max_rules : int, default=200000
        `fit` raises an error if it finds more rules, or more frequent itemsets, than this.

    Attributes
    ----------
    rules_ : list of (tuple of int, int)
        Each rule's antecedent and consequent, as column indices. The highest lift comes first.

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
        for items, count in self._find_frequent_itemsets(baskets):
            frequent[items] = count
            self._check_size(len(frequent), "frequent itemsets")
        rules = []
        for items, count in frequent.items():
            for index in range(len(items)) if len(items) > 1 else ():
                antecedent = items[:index] + items[index + 1 :]
                if count >= self.min_confidence * frequent[antecedent] - 1e-9:
                    lift = count / frequent[antecedent] / frequent[items[index],]
                    rules.append((-lift, -count, antecedent, items[index]))
            self._check_size(len(rules), "rules")
        self.rules_ = [(antecedent, consequent) for _, _, antecedent, consequent in sorted(rules)]
        self.counts_ = self.count(baskets)
        return self

    def _check_size(self, size: int, what: str) -> None:
        """Raise an error if the number of itemsets or rules found so far exceeds `max_rules`."""
        if size > self.max_rules:
            raise EtabliError(
                f"min_support: {self.min_support:g} gives over {self.max_rules:,} {what}. "
                "Raise min_support, limit the length of a rule with max_items, or raise max_rules."
            )

    def _find_frequent_itemsets(self, baskets: Any) -> Iterator[tuple[Items, int]]:
        """Yield each itemset that reaches `min_support`, with its number of baskets."""
        min_baskets = max(math.ceil(self.min_support * baskets.shape[0] - 1e-9), 1)
        frequent_items = np.flatnonzero(baskets.getnnz(axis=0) >= min_baskets)
        bits = _build_bit_sets(baskets, frequent_items.tolist())
        # One matrix product counts all pairs. With many items, trying each pair would be slow.
        counts = baskets[:, frequent_items].astype(np.int32)
        pairs = sparse.triu(counts.T @ counts >= min_baskets, 1).tolil().rows

        def extend(
            items: Items, covered: int, candidates: Sequence[int]
        ) -> Iterator[tuple[Items, int]]:
            """Yield this itemset, and then every frequent one that adds candidates to it."""
            yield items, covered.bit_count()
            if len(items) != self.max_items:
                kept = [
                    other
                    for other in candidates
                    if (covered & bits[other]).bit_count() >= min_baskets
                ]
                for index, other in enumerate(kept):
                    yield from extend((*items, other), covered & bits[other], kept[index + 1 :])

        for item, partners in zip(frequent_items.tolist(), pairs, strict=True):
            yield from extend((item,), bits[item], frequent_items[partners].tolist())

    def _match_rules(self, X: Any) -> Iterator[tuple[int, int]]:
        """Yield two bit sets for each rule: the baskets with its antecedent, and its consequent."""
        used = {
            item for antecedent, consequent in self.rules_ for item in (*antecedent, consequent)
        }
        bits = _build_bit_sets(sparse.csc_matrix(X), sorted(used))
        for (first, *rest), consequent in self.rules_:
            covered = bits[first]
            for item in rest:
                covered &= bits[item]
            yield covered, bits[consequent]

    def count(self, X: Any) -> RuleCounts:
        """Count the baskets of `X` that hold each rule's antecedent, its consequent, and both."""
        sizes = [
            (a.bit_count(), c.bit_count(), (a & c).bit_count()) for a, c in self._match_rules(X)
        ]
        return RuleCounts(X.shape[0], *np.array(sizes, int).reshape(-1, 3).T)

    def suggest(self, X: Any, most: int) -> list[list[int]]:
        """Return, for each basket, the indices of up to `most` rules that would add an item to it.

        The most confident rules come first, and no two of a basket's rules add the same item.
        """
        chosen: list[list[int]] = [[] for _ in range(X.shape[0])]
        matches, full_baskets = list(self._match_rules(X)), 0
        # For each item, the baskets that already have it or have already been offered it.
        excluded: dict[int, int] = {}
        for rule in np.argsort(-self.counts_.measures()["confidence"], kind="stable").tolist():
            (antecedent, consequent), item = matches[rule], self.rules_[rule][1]
            new_baskets = antecedent & ~(excluded.setdefault(item, consequent) | full_baskets)
            excluded[item] |= new_baskets
            for basket in _list_set_bits(new_baskets):
                chosen[basket].append(rule)
                if len(chosen[basket]) == most:
                    full_baskets |= 1 << basket
        return chosen


def _build_bit_sets(baskets: Any, items: list[int]) -> dict[int, int]:
    """Return, for each item, the bit set of the baskets that hold it. `baskets` must be CSC."""
    bits = {}
    for item in items:
        holds = np.zeros(baskets.shape[0], bool)
        holds[baskets.indices[baskets.indptr[item] : baskets.indptr[item + 1]]] = True
        bits[item] = int.from_bytes(np.packbits(holds, bitorder="little").tobytes(), "little")
    return bits


def _list_set_bits(bits: int) -> list[int]:
    """Return the positions of the bits that are set."""
    packed = np.frombuffer(bits.to_bytes((bits.bit_length() + 7) // 8, "little"), np.uint8)
    return list(np.flatnonzero(np.unpackbits(packed, bitorder="little")).tolist())
