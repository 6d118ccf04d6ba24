"""Creating the `Target`, or the `Targets`, for a study's plan."""

from etabli.data.plan import Plan
from etabli.settings.sections import Evaluate
from etabli.tasks.supervised.class_target import ClassTarget
from etabli.tasks.supervised.number_target import NumberTarget
from etabli.tasks.supervised.several.targets import Targets
from etabli.tasks.supervised.target import Target


def create_each_target(plan: Plan, evaluate: Evaluate, is_log: bool = False) -> list[Target]:
    """Create a `ClassTarget` or a `NumberTarget` for each target column of the plan."""
    target_class = ClassTarget if plan.targets[0].classes else NumberTarget
    return [
        target_class(column, evaluate, is_log, plan.has_several_targets) for column in plan.targets
    ]


def create_target(plan: Plan, evaluate: Evaluate, is_log: bool = False) -> Target | Targets:
    """Create the plan's `Target`, or a `Targets` if it has several."""
    targets = create_each_target(plan, evaluate, is_log)
    return Targets(plan, targets) if plan.has_several_targets else targets[0]
