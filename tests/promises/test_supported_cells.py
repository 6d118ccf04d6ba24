"""Whatever a task and a kind of data both declare runs, on tiny data."""

import json
import re
import warnings
from base64 import b64encode

import networkx
import pandas as pd
import pytest

import etabli
from etabli.core import layout
from etabli.prediction.stored_model import StoredModel
from etabli.report.card.document import write_markdown
from etabli.settings.declarations import MODALITIES, OPERATIONS, SEVERAL_TARGETS, TASKS
from etabli.settings.support import is_supported
from etabli.study.child_process import in_this_process
from etabli.study.running.labelling import pin_test
from etabli.study.running.refresh import refresh_snapshot
from etabli.study.service.card_facts import describe_model
from pipeline.stages.refit import refit
from tests.events import order_log
from tests.promises.cells import DATA, FAMILIES, OWN_CODE, SCENARIOS, database
from tests.serving import assert_nothing_crashes, serving
from tests.support import Study, tiny_sentence_encoder

OF_ROWS = ("classification", "regression", "clustering", "anomaly", "reduction")
PAIRS = [(task, data) for task in OF_ROWS for data in ("table", "network", "graphs", "media")]
PAIRS += [("generation", "table"), ("generation", "media"), ("rules", "table")]
PAIRS += [("rules", "baskets"), ("forecasting", "series"), ("reinforcement", "environment")]
PAIRS += [("recommendation", "interactions")]
CELLS = [
    (task, data, scenario)
    for task, data in PAIRS
    for scenario, features in SCENARIOS.items()
    if any(is_supported(feature, task, data) for feature in features)
]
BOUNDS = {"age": [18, 80], "income": [0, 6000], "spent": [0, 300]}


def test_every_declared_feature_has_a_scenario_or_an_operation():
    declared = {name for one in (*TASKS.values(), *MODALITIES.values()) for name in one.supports}
    assert declared == {name for one in SCENARIOS.values() for name in one} | set(OPERATE)
    assert set(OPERATE) == set(OPERATIONS)
    assert tuple(map(set, zip(*PAIRS, strict=True))) == (set(TASKS), set(MODALITIES))


@pytest.mark.slow
@pytest.mark.parametrize(("task", "modality", "scenario"), CELLS)
def test_each_supported_cell_runs(tmp_path, task, modality, scenario):
    used = {k: v for k, v in SCENARIOS[scenario].items() if is_supported(k, task, modality)}
    data = DATA[modality](tmp_path, task, 5 if scenario == "fairness" else 1)
    made = _study(tmp_path, task, data, used).run()
    if "deploy.refit" in used:
        made.run(refit)
    assert made.board["task"] == task and list(made.models) == ["only"]
    assert etabli.load(made.folder).plan.table.modality == modality
    facts = describe_model(StoredModel.open(made.folder), made.settings)
    assert "## Scores" in write_markdown(facts, None)
    if scenario in ("most settings", "streaming"):
        study = etabli.Study(made.draw().folder)
        with in_this_process(), warnings.catch_warnings(action="ignore"):
            for operation, operate in OPERATE.items():
                if is_supported(operation, task, modality):
                    assert operate(study, data), operation


def _study(folder, task, data, used):
    family, names = FAMILIES[task], dict(data.names)
    targets = _targets(task, names, used)
    names = {"gap": "2 days", "test_from": "'2024-02-20'"} | names
    if "data.events" in used:
        data.rows, targets = order_log(60)[1], "outcome"
        names["label"] = "sum(amount)" if task == "regression" else "count(*) = 0"
    elif data.rows is not None:
        _keep_wanted_columns(data, names, targets, used)
    settings = [*data.settings, f"models.only={{kind: {family.kind}, params: {family.params}}}"]
    settings += ["validation.folds=2"] * is_supported("validation.folds", task)
    for role, sql in names.pop("derived", {}).items():
        if any(f"<{role}>" in str(value) for value in used.values()):
            names[role] = role
            settings.append(f"data.derive.{role}={sql}")
    names |= {"metric": family.metric, "space": family.space, "import_path": family.import_path}
    names |= {"positive": {"churn": "'yes'"}.get(names.get("class"), _a_label(data))}
    names = {
        "spare": "file",
        "own": "extra",
        "item": "product",
        "layout": "pairs" if "data.item" in used else "columns",
    } | names
    for feature, value in used.items():
        key = feature.partition(":")[0].replace("*", "only")
        if value and (key != "data.derive" or "weight" in data.names):
            settings.append(f"{key}={re.sub('<(.*?)>', lambda role: names[role[1]], value)}")
    if "models.*.ignore" in used and data.rows is None:
        settings.append("data.derive.extra=length(file)")
    if "models.*.kind: an import path" in used:
        settings.append(f"models.only.params={'{n_clusters: 2}' * (task == 'clustering') or {}}")
    if "models.*.privacy" in used:
        bounds = {name: BOUNDS[name] for name in BOUNDS if name in data.rows}
        settings.append(f"models.only.privacy={{epsilon: 8, steps: 5, bounds: {bounds}}}")
    source, test = _files(folder, data, used)
    settings.append(f"models={{only: {{kind: {family.kind}}}}}")
    settings.insert(0, settings.pop())
    made = Study(folder / "study", source, targets, "", settings, test, task, data.edges)
    (made.folder / layout.CUSTOM).mkdir()
    (made.folder / layout.CUSTOM / "own.py").write_text(OWN_CODE)
    if "preprocess.text" in used:
        tiny_sentence_encoder(made.folder / layout.CUSTOM / "tiny")
    if "split.test_rows" in used:
        pin_test(made.run().folder)
    if "data.database" in used:
        url = database(folder, data.rows)
        made.set(f"data.database={{url: '{url}', query: SELECT * FROM rows}}")
        refresh_snapshot(made.set(f"data.path={layout.SNAPSHOT}").folder)
    return made


def _targets(task, names, used):
    if not is_supported("data.target", task):
        return None
    first = names["number" if task in ("regression", "forecasting") else "class"]
    if SEVERAL_TARGETS in used:
        others = {"churn": "size", "spent": "other", "sales": "visits"}
        return [first, others[first]] if first in others else first
    return "tags" if "data.tags" in used else first


def _a_label(data):
    return data.path and min(one.name for one in data.path.iterdir())


def _keep_wanted_columns(data, names, targets, used):
    if "churn" not in data.rows:
        names.setdefault("spare", "visits" if "visits" in data.rows else "day")
        if SEVERAL_TARGETS in used:  # a wide table has a column for each series
            data.rows, data.settings[1:] = data.rows[data.rows.shop == "s0"][["day", *targets]], []
        return
    names["own"] = "income"
    names["spare"], written = "plan", " ".join(filter(None, used.values()))
    wanted = ["age", "income", *([] if "models.*.privacy" in used else ["plan", "region"])]
    wanted += [names[role] for role in ("id", "group", "time", "weight") if f"<{role}>" in written]
    wanted += ["name"] * (data.edges is not None)
    wanted += [targets] if isinstance(targets, str) else targets or []
    data.rows, data.new = (rows[list(dict.fromkeys(wanted))] for rows in (data.rows, data.new))
    if "preprocess.text" in used:
        data.rows = data.rows.assign(note=[f"aged {n} and on a plan" for n in range(100)])


def _files(folder, data, used):
    source, test = data.path or data.rows, None
    if "data.sheet" in used:
        data.rows.to_excel(source := folder / "rows.xlsx", index=False)
    if "split.test_path" in used:
        test = data.new
    return source, test


def _predicted(study, data, **options):
    return len(study.predict(data.new, **options)) > 1


def _with_new_edges(study, data):
    edges = pd.DataFrame({"from": data.new.name, "to": "n0"})
    return _predicted(study, data, edges=edges)


def _compared(study, data):
    rows = data.new
    if study.model().plan.supports("recommend"):
        # With reorders and no time, only the whole log tells a repeat from a copy of a row.
        rows = pd.concat([data.rows, data.new])
    found = study.compare("only", "only", rows)
    return found["rows"] and found["a"] == found["b"]


def _served(study, data):
    """Tell whether a real server answers as the command does."""
    model = study.model()
    if model.plan.supports("forecast"):
        rows = data.new.drop(columns="sales")
        route, expected = "/forecast", study.forecast(future=rows)
    elif model.plan.supports("recommend"):
        rows = data.new.astype({"day": str})
        route, expected = "/recommend", study.recommend(history=rows)
    elif isinstance(data.new, pd.DataFrame):
        route, rows, expected = "/predict", data.new, study.predict(data.new)
    else:
        route, expected = "/predict", study.predict(data.new)
        rows = _files_as_cells(data.new, expected.pop("file"))
    records = json.loads(rows.to_json(orient="records"))
    with serving(model) as client:
        reply = client.post(route, json={"rows": records})
        if model.plan.task not in ("regression", "clustering", "anomaly", "reduction"):
            assert_nothing_crashes(client, route, records[0])
    assert reply.status_code == 200, reply.text
    found = pd.DataFrame(reply.json()["predictions"])
    same = expected.columns.drop(["warnings", "day"], errors="ignore").difference(model.plan.ids)
    pd.testing.assert_frame_equal(found[same], expected[same], check_dtype=False, atol=1e-6)
    return len(same) > 0


def _files_as_cells(folder, names):
    files = [folder / name for name in names]
    if files[0].suffix == ".png":
        return pd.DataFrame({"content": [b64encode(one.read_bytes()).decode() for one in files]})
    graphs = [networkx.node_link_data(networkx.read_graphml(one), edges="edges") for one in files]
    return pd.DataFrame({"graph": graphs, "file": names})


OPERATE = {
    "predict": _predicted,
    "interval": lambda study, data: _predicted(study, data, interval=0.5),
    "explain": lambda study, data: "base" in study.explain(data.new),
    "uncertain": lambda study, data: len(study.predict(data.new, uncertain=2)) == 2,
    "serve": _served,
    "edges": _with_new_edges,
    "forecast": lambda study, data: len(study.forecast(future=data.new.drop(columns="sales"))) == 6,
    "recommend": lambda study, data: len(study.recommend(["a", "0001"], n=2)) == 4,
    "sample": lambda study, data: len(study.sample(3)) == 3,
    "act": lambda study, data: study.model().act([0, 0, 0, 0]) in (0, 1),
    "predictions": lambda study, data: len(study.predictions("validation")),
    "compare": _compared,
    "monitor": lambda study, data: study.monitor(data.new)["rows"] > 1,
    "onnx": lambda study, data: study.export(study.folder / "model.onnx").is_file(),
}
