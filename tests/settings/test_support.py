"""One function refuses whatever is not declared, and the manual's table says the same."""

import pytest

from etabli.core.errors import EtabliError
from etabli.settings.declarations import MODALITIES, OPERATIONS, TASKS, UNIVERSAL
from etabli.settings.loader import assign, validate_section
from etabli.settings.sections import ModelSettings, Section, Settings
from etabli.settings.support import check_support, require_support


def checked(task, *assignments, modality=None):
    data = {"environment": "Taxi-v4"} if task == "reinforcement" else {"path": "data/raw/a.csv"}
    data |= {"target": "y"} if "data.target" in TASKS[task].requires else {}
    data |= {"user": "u", "item": "i"} if "data.user" in TASKS[task].requires else {}
    params = {"task": task, "data": data, "models": {"a": {"kind": "any"}}}
    for assignment in assignments:
        assign(params, assignment)
    check_support(validate_section(Settings, params), modality)


@pytest.mark.parametrize(
    ("task", "setting", "message"),
    [
        ("regression", "evaluate.threshold=0.3", "only for classification. Remove it"),
        ("regression", "data.positive=yes", "not supported for regression"),
        ("classification", "preprocess.target=log", "only for regression"),
        ("classification", "evaluate.contamination=0.2", "only for anomaly detection"),
        ("classification", "split.horizon=3", "only for forecasting"),
        ("classification", "split.training_seeds=2", "only for reinforcement learning"),
        ("classification", "preprocess.bins=3", "only for reinforcement learning"),
        ("classification", "split.test_size=0", "only for association rules. Change it"),
        ("regression", "evaluate.calibrate=sigmoid", "not supported for regression"),
        ("regression", "evaluate.beta=2", "not supported for regression"),
        ("regression", "split.test_episodes=2", "not supported for regression"),
        ("clustering", "validation.budget=9", "not supported for clustering"),
        ("clustering", "models.a.encoding=target", "only for classification, regression"),
        ("clustering", "data.weight=w", "not supported for clustering"),
        ("clustering", "models.a.bagging=true", "Each fold has clusters of its own"),
        ("clustering", "data.target=[a, b]", "several columns"),
        ("anomaly", "evaluate.learning_curve=true", "not supported for anomaly detection"),
        ("forecasting", "preprocess.scale=standard", "not supported for forecasting"),
        ("forecasting", "split.test_size=0.5", "The test is the last split.horizon steps"),
        ("forecasting", "split.group=shop", "data.series"),
        ("generation", "data.derive.a=1", "apart from its sources"),
        ("rules", "evaluate.groups=[a]", "not supported for association rules"),
        ("rules", "models.a.search={trials: 2}", "not supported for association rules"),
        ("reinforcement", "validation.folds=3", "not supported for reinforcement learning"),
    ],
)
def test_a_setting_that_the_task_would_not_use_is_refused(task, setting, message):
    with pytest.raises(EtabliError, match=message) as refusal:
        checked(task, setting)
    assert setting.startswith(str(refusal.value).partition(":")[0])


def test_the_kind_of_data_and_other_settings_refuse_too():
    checked("classification", "data.weight=w", modality="table")
    with pytest.raises(EtabliError, match="not supported for images, sounds and signals"):
        checked("classification", "data.weight=w", modality="media")
    for other in ("deploy.refit=true", "models.a.search.trials=3", "preprocess.reduce.kind=pca"):
        with pytest.raises(EtabliError, match=r"a\.privacy can't be used with .*ε covers one fit"):
            checked("classification", "models.a.privacy={epsilon: 1}", other)
    with pytest.raises(EtabliError, match="Use `etabli forecast`"):
        require_support("predict", "forecasting", "series")


@pytest.mark.parametrize("task", TASKS)
def test_a_default_is_never_refused(task):
    checked(task, "evaluate.threshold=0.5", "validation.folds=5", "models.a.bagging=false")


def test_every_setting_is_declared_and_every_declaration_is_a_setting():
    sections = {name: field.annotation for name, field in Settings.model_fields.items()}
    keys = {
        f"{prefix}.{name}"
        for prefix, section in (sections | {"models.*": ModelSettings}).items()
        if isinstance(section, type) and issubclass(section, Section) and prefix not in UNIVERSAL
        for name in section.model_fields
    }
    for declared in (TASKS, MODALITIES):
        listed = {name.partition(":")[0] for one in declared.values() for name in one.supports}
        assert listed - {*OPERATIONS, *UNIVERSAL} == keys - set(UNIVERSAL)
