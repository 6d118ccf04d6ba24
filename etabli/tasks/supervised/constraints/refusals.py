"""Checks for settings that would silently break a fairness or privacy constraint."""

from etabli.core.errors import EtabliError, listing, prefix_errors
from etabli.core.extras import require_extra
from etabli.data.free_form import FREE_FORM
from etabli.data.public_frame import collect_public_domains, read_stated_domains
from etabli.engine.training_set import TrainingSet
from etabli.models.capabilities import fit_takes
from etabli.models.catalogue import CATALOGUE, is_ensemble, kinds_for
from etabli.models.factory import import_model_class, resolve_kind
from etabli.settings.sections import ModelSettings, Settings
from etabli.tasks.supervised.class_target import ClassTarget
from etabli.tasks.supervised.constraints.fair_trainer import build_grouping, group_columns


def check_constraints(settings: Settings) -> None:
    """Raise an error if fairness or privacy is set on a kind that can't have it.

    An ensemble whose only possible members are fair models is an error too.
    """
    private_kinds = [kind for kind in kinds_for(settings.task) if CATALOGUE[kind].may_be_private]
    for name, model in settings.models.items():
        key = f"models.{name}.{'privacy' if model.privacy else 'fairness'}"
        if (model.privacy or model.fairness) and is_ensemble(model.kind):
            raise EtabliError(
                f"{key}: an ensemble can't be trained under a constraint. "
                "Move this setting to one of the ensemble's members."
            )
        if model.privacy and model.kind not in private_kinds:
            raise EtabliError(
                f"{key}: DP-SGD trains {' or '.join(private_kinds)}, and not {model.kind}. "
                "Change the kind, or remove privacy."
            )
    others = [other for other in settings.models.values() if not is_ensemble(other.kind)]
    if others and len(others) < len(settings.models) and all(other.fairness for other in others):
        raise EtabliError(
            "models: an ensemble never includes a fair model, and there is no other model. "
            "Add a model without fairness, or remove the ensemble."
        )


def check_constraint_for_data(name: str, settings: Settings, training: TrainingSet) -> None:
    """Raise an error if the model's constraint does not suit this data, or lacks its library."""
    if not ((model := settings.models[name]).fairness or model.privacy):
        return
    with prefix_errors(f"models.{name}"):
        key = "privacy" if model.privacy else "fairness"
        require_extra(key, key, "opacus" if model.privacy else "fairlearn")
        if resolve_kind(model, settings.task).needs:
            raise EtabliError(
                f"{key} is for the encoded columns of a table, which this kind does not use. "
                "Choose another kind."
            )
        (_check_private if model.privacy else _check_fair)(model, settings, training)


def require_public_domains(settings: Settings, training: TrainingSet) -> None:
    """Raise an error if a private model lacks the stated bounds or categories of a column."""
    for name, model in settings.models.items():
        if model.privacy:
            with prefix_errors(f"models.{name}.privacy"):
                seen = training.without_features(model.ignore)
                collect_public_domains(model.privacy, seen.plan, seen.rows)


def _check_fair(model: ModelSettings, settings: Settings, training: TrainingSet) -> None:
    """Raise an error if the target, the groups or the estimator do not allow a fair fit."""
    assert model.fairness
    target = training.plan.target
    if target.positive is None:
        raise EtabliError(
            f"fairness is for two classes, and {target.name} has {target.width}. "
            "Remove fairness from this model."
        )
    if target.name in (columns := group_columns(model.fairness, training.plan)):
        raise EtabliError(f"fairness.group: {target.name!r} is the target. Name another column.")
    takes_no_weights = not fit_takes(import_model_class(model, settings.task), "sample_weight")
    if model.fairness.method == "reweight" and takes_no_weights:
        raise EtabliError(f"{model.kind} takes no weights. Write fairness.method: thresholds.")
    rows = training.rows[training.validation.folds.rows(0)[0]]
    build_grouping(rows.columns(columns), ClassTarget(target).truth(rows), training.plan)


def _check_private(model: ModelSettings, settings: Settings, training: TrainingSet) -> None:
    """Raise an error for invalid bounds or categories, text or graph features, or a large delta."""
    assert model.privacy
    read_stated_domains(model.privacy, training.plan)
    if free_form_columns := [
        name for name, type_ in training.plan.feature_types.items() if type_ in FREE_FORM
    ]:
        raise EtabliError(
            f"a private model would keep pieces of {listing(free_form_columns)}. "
            "Add that to data.ignore."
        )
    if model.privacy.delta * len(training.rows) >= 1:
        raise EtabliError(
            f"privacy.delta: at {model.privacy.delta:g}, some of {len(training.rows):,} rows could "
            f"be given away whole. Write {10 ** -len(str(len(training.rows) * 10)):.1e} or less."
        )
