"""What can't go with fairness or privacy, since the constraint would be lost without a word."""

from etabli.core.errors import EtabliError, listing, located
from etabli.core.extras import require_extra
from etabli.data.free_form import FREE_FORM
from etabli.data.public_frame import public_domains, stated_domains
from etabli.engine.training_set import TrainingSet
from etabli.models.capabilities import fit_takes
from etabli.models.catalogue import CATALOGUE, is_ensemble, kinds_for
from etabli.models.factory import class_of, kind_of
from etabli.settings.sections import ModelSettings, Settings
from etabli.tasks.supervised.class_target import ClassTarget
from etabli.tasks.supervised.constraints.fair_trainer import group_columns, grouping_of


def check_constraints(settings: Settings) -> None:
    able = [kind for kind in kinds_for(settings.task) if CATALOGUE[kind].may_be_private]
    for name, model in settings.models.items():
        key = f"models.{name}.{'privacy' if model.privacy else 'fairness'}"
        if (model.privacy or model.fairness) and is_ensemble(model.kind):
            raise EtabliError(f"{key}: give it to one of the ensemble's members.")
        if model.privacy and model.kind not in able:
            raise EtabliError(f"{key}: DP-SGD trains {' or '.join(able)}, and not {model.kind}.")
    others = [one for one in settings.models.values() if not is_ensemble(one.kind)]
    if others and len(others) < len(settings.models) and all(one.fairness for one in others):
        raise EtabliError("models: an ensemble weighs no fair model, and there is no other.")


def check_constraint_against(name: str, settings: Settings, training: TrainingSet) -> None:
    if not ((model := settings.models[name]).fairness or model.privacy):
        return
    with located(f"models.{name}"):
        key = "privacy" if model.privacy else "fairness"
        require_extra(key, key, "opacus" if model.privacy else "fairlearn")
        if kind_of(model, settings.task).needs:
            raise EtabliError(f"{key} is for the encoded columns of a table.")
        (_check_private if model.privacy else _check_fair)(model, settings, training)


def require_public_domains(settings: Settings, training: TrainingSet) -> None:
    for name, model in settings.models.items():
        if model.privacy:
            with located(f"models.{name}.privacy"):
                public_domains(model.privacy, training.plan, training.rows)


def _check_fair(model: ModelSettings, settings: Settings, training: TrainingSet) -> None:
    assert model.fairness
    target = training.plan.target
    if target.positive is None:
        raise EtabliError(f"fairness is for two classes, and {target.name} has {target.width}.")
    if target.name in (columns := group_columns(model.fairness, training.plan)):
        raise EtabliError(f"fairness.group: {target.name!r} is the target. Name another column.")
    is_deaf = not fit_takes(class_of(model, settings.task), "sample_weight")
    if model.fairness.method == "reweight" and is_deaf:
        raise EtabliError(f"{model.kind} takes no weights. Write fairness.method: thresholds.")
    rows = training.rows[training.validation.folds.rows(0)[0]]
    grouping_of(rows.columns(columns), ClassTarget(target).truth(rows), training.plan)


def _check_private(model: ModelSettings, settings: Settings, training: TrainingSet) -> None:
    assert model.privacy
    stated_domains(model.privacy, training.plan)
    if texts := [name for name, one in training.plan.feature_types.items() if one in FREE_FORM]:
        raise EtabliError(
            f"a private model would keep pieces of {listing(texts)}. Add that to data.ignore."
        )
    if model.privacy.delta * len(training.rows) >= 1:
        raise EtabliError(
            f"privacy.delta: at {model.privacy.delta:g}, some of {len(training.rows):,} rows could "
            f"be given away whole. Write {10 ** -len(str(len(training.rows) * 10)):.1e} or less."
        )
