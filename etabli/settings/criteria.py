"""Conditions on a metric, such as `recall >= 0.95`."""

import operator
import re
from dataclasses import dataclass
from typing import Any, Self

COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
FORM = re.compile(r"\s*(\w+)\s*(>=|<=|>|<)\s*(-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*")


@dataclass(frozen=True)
class Criterion:
    """A condition that compares one metric with a bound."""

    metric: str
    sign: str
    bound: float

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a condition such as `f1 >= 0.85`, or raise ValueError."""
        match = FORM.fullmatch(text)
        if not match:
            raise ValueError(
                f"{text!r} is not a condition. Write a metric, one of >=, <=, > or <, "
                'and a number, such as "f1 >= 0.85"'
            )
        return cls(match[1], match[2], float(match[3]))

    def holds(self, value: Any) -> Any:
        """Return whether a score, or each in an array, meets the condition. None never does."""
        return value is not None and COMPARISONS[self.sign](value, self.bound)
