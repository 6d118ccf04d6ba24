"""The answers for several targets in one table. A column has its usual name, then its target's."""

from typing import Any

from etabli.core.errors import EtabliError
from etabli.data.plan import Plan, TargetColumn

PROBABILITY = "probability_"


def side_by_side(plan: Plan, each: list[dict[str, Any]]) -> dict[str, Any]:
    """From the columns that each target would have alone."""
    columns: dict[str, Any] = {}
    for target, own in zip(plan.targets, each, strict=True):
        for name, values in ((_named(usual, target), one) for usual, one in own.items()):
            if name in columns:
                raise EtabliError(f"data.target: two answers would be called {name!r}. Rename one.")
            columns |= {name: values} if name else {}
    return columns


def _named(usual: str, target: TargetColumn) -> str | None:
    if not usual.startswith(PROBABILITY):
        return f"{usual}_{target.name}"
    label = usual.removeprefix(PROBABILITY)
    if target.positive is None:
        return f"{PROBABILITY}{target.name}_{label}"
    return PROBABILITY + target.name if label == target.positive else None
