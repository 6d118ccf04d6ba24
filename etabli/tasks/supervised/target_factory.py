"""The target, or the several targets, that a plan calls for."""

from etabli.data.plan import Plan
from etabli.settings.sections import Evaluate
from etabli.tasks.supervised.class_target import ClassTarget
from etabli.tasks.supervised.number_target import NumberTarget
from etabli.tasks.supervised.several.targets import Targets
from etabli.tasks.supervised.target import Target


def each_target(plan: Plan, asked: Evaluate, is_log: bool = False) -> list[Target]:
    kind = ClassTarget if plan.targets[0].classes else NumberTarget
    return [kind(one, asked, is_log, plan.has_several_targets) for one in plan.targets]


def target_of(plan: Plan, asked: Evaluate, is_log: bool = False) -> Target | Targets:
    each = each_target(plan, asked, is_log)
    return Targets(plan, each) if plan.has_several_targets else each[0]
