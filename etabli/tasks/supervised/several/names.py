"""The names of the prediction columns for several targets: the usual name, then the target's."""

from typing import Any

from etabli.core.errors import EtabliError
from etabli.data.plan import Plan, TargetColumn

PROBABILITY = "probability_"


def merge_target_columns(plan: Plan, columns_by_target: list[dict[str, Any]]) -> dict[str, Any]:
    """Merge the columns that each target would have alone, adding the target's name to each.

    Raises an error if two columns would get the same name.
    """
    columns: dict[str, Any] = {}
    for target, target_columns in zip(plan.targets, columns_by_target, strict=True):
        for name, values in (
            (_add_target_name(usual_name, target), column)
            for usual_name, column in target_columns.items()
        ):
            if name in columns:
                raise EtabliError(
                    f"data.target: two prediction columns would be called {name!r}. "
                    "Rename one of the targets."
                )
            columns |= {name: values} if name else {}
    return columns


def _add_target_name(usual_name: str, target: TargetColumn) -> str | None:
    """Return a column's name with the target's name added.

    Returns None for the probability of a binary target's negative class, which is left out.
    """
    if not usual_name.startswith(PROBABILITY):
        return f"{usual_name}_{target.name}"
    label = usual_name.removeprefix(PROBABILITY)
    if target.positive is None:
        return f"{PROBABILITY}{target.name}_{label}"
    return PROBABILITY + target.name if label == target.positive else None
