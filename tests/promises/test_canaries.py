"""Values that are planted in ids and in unused columns never leave the study."""

import re
import shutil
import struct

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import etabli
from etabli.core.tracking_uri import tracking_uri
from etabli.prediction.stored_model import StoredModel
from etabli.report.card.document import write_html
from etabli.settings.loader import read_params
from etabli.study.child_process import in_this_process
from etabli.study.files.stage_definitions import gitignore_text
from etabli.study.service.card_facts import describe_model
from etabli.tracking.model_registry import promote
from pipeline.stages.track import track
from tests.events import CHURN, files, order_log
from tests.graphs import alcohols, communities, graph_folder, shapes
from tests.interactions import BY_TIME, plays
from tests.series import shops
from tests.stored.studies import SMALL
from tests.support import AUTHOR, Study, cli, command, customers, mlflow_runs, stripes

EXTREME, UNUSED_NUMBER = 987654.25, 7_700_123
# Ids and unused cells start with "zqid" and "zqun". A rare category of a feature is "zqrare".
NOWHERE = re.compile(rb"zq(?:id|un)\w*|77001\d\d(?!\d)", re.IGNORECASE)
OF_ONE_ROW = re.compile(
    rb"zqrare|987,?654|" + b"|".join(re.escape(struct.pack(f"{o}d", EXTREME)) for o in "<>")
)
IGNORED = "data.ignore=[email, ward, account]"
USUAL = ["data.id=code", IGNORED]
DOMAINS = (
    "bounds: {age: [18, 80], income: [0, 6000]}, "
    "categories: {plan: [basic, plus, été], region: [north, south]}"
)
PRIVATE = f"models.logistic_regression.privacy={{epsilon: 1, steps: 10, {DOMAINS}}}"


def with_unused(rows):
    """Add an id, ignored columns and a constant one, spelt untidily enough to be remarked on."""
    number = np.arange(len(rows))
    return rows.assign(
        code=[f"zqid{n}" for n in number],
        email=[f"zqun{n}@example.org" for n in number],
        ward=np.where(number % 40 == 0, "ZQUNWARD", np.resize(["zqunward", "zqunwing"], len(rows))),
        account=UNUSED_NUMBER + number % 70,
        clinic="zqunclinic",
    )


def people(rows=240):
    table = with_unused(customers(rows)).astype({"age": object})
    table.loc[:2, "plan"], table.loc[5:6, "income"], table.loc[9, "age"] = "zqrare", EXTREME, "zqun"
    return table


def two_tables(_):
    wards = pd.DataFrame({"ward": ["zqunward", "zqunwing"], "floor": [1, 2], "head": "zqunhead"})
    return {"people.csv": people(), "wards.csv": wards}


def sales(_):
    rows = shops(3, 40)
    rows = rows.assign(shop="zqid" + rows.shop, email=[f"zqun{n}" for n in rows.index])
    return pd.concat([rows.drop(index=[7, 8]), rows[20:21]]).query("index < 110")


def baskets(_):
    rng, items = np.random.default_rng(0), ["bread", "butter", "jam", "tea"]
    pairs = [(f"zqid{n}", item) for n in range(70) for item in items[: rng.integers(1, 5)]]
    return pd.DataFrame(pairs, columns=["order", "product"])


def listeners(_):
    rows = plays(40, 24).assign(user=lambda rows: "zqid" + rows.user)
    return with_unused(rows).drop(columns="code").assign(item=lambda rows: "zqid" + rows.item)


def events(_):
    customers, orders = order_log(100)
    return files(with_unused(customers), orders)


def pictures(folder):
    for number, (pixels, label) in enumerate(zip(*stripes(36, side=8), strict=True)):
        (folder / "pictures" / label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / f"pictures/{label}/zqid{number}.png")
    (folder / "pictures/down/zqid-broken.png").write_text("broken")
    (folder / "pictures/down/zqid-notes.txt").write_text("notes")
    return folder / "pictures"


def graphs(folder):
    graph_folder(folder / "graphs", shapes(30))
    for file in list((folder / "graphs").rglob("*.graphml")):
        file.rename(file.with_stem(f"zqid{file.stem}"))
    file.with_stem("zqid-broken").write_text("<graphml")
    return folder / "graphs"


def network(_):
    nodes, _ = communities(80)
    return with_unused(nodes).drop(columns="code").assign(name="zqid" + nodes.name.astype(str))


JOIN = "data.query=SELECT p.*, w.floor, w.head FROM people p LEFT JOIN wards w USING (ward)"
DERIVED = "data.derive={domain: \"split_part(email, '@', 2) || region\"}"
FAIR = "models.fair={kind: logistic_regression, fairness: {group: region}}"
GROUPED = [IGNORED, "split.group=code", "evaluate.groups=[plan]", "data.types.code=category"]
GENERATED = ["data.id=code", "data.ignore=[email, ward, account, clinic]"]  # it draws constants too
STREAMED = ["data.streaming=true", "data.limits.sample_rows=100"]
LINEAR, TREES = "logistic_regression", "decision_tree,gradient_boosting,ensemble"
# The data, the target, the task, the kinds and the settings.
FAMILIES = {
    "classification": (
        lambda _: people(500),
        "churn",
        None,
        f"{LINEAR},knn,svm,{TREES}",
        [*USUAL, FAIR],
    ),
    "groups": (people, "churn", None, LINEAR, GROUPED),
    "streamed": (people, "churn", None, f"{LINEAR},gradient_boosting", [*USUAL, *STREAMED]),
    "rare class": (people, "plan", None, LINEAR, USUAL),
    "regression": (people, "income", None, "linear_regression,mlp", USUAL),
    "several targets": (people, ["churn", "region"], None, "chain", USUAL),
    "query": (two_tables, "churn", None, LINEAR, [*USUAL, JOIN, DERIVED]),
    "private": (people, "churn", None, LINEAR, [*USUAL, PRIVATE, "data.query=FROM rows"]),
    "clustering": (people, None, "clustering", "kmeans,kmedoids", USUAL),
    "anomaly": (people, None, "anomaly", "isolation_forest,lof", USUAL),
    "reduction": (people, None, "reduction", "pca", USUAL),
    "generation": (people, None, "generation", "identity,gan", GENERATED),
    "rules": (baskets, None, "rules", "association_rules", []),
    "forecasting": (
        sales,
        "sales",
        "forecasting",
        "baseline,linear_regression",
        ["data.series=shop", "split.horizon=4", "data.ignore=[email]", "data.query=FROM rows"],
    ),
    "demand": (
        sales,
        "sales",
        "forecasting",
        "baseline,level_regression",
        [
            "data.series=shop",
            "split.horizon=2",
            "data.ignore=[email]",
            "data.totals=[[]]",
            "data.period=day",
            "data.repeats=sum",
            "data.gaps=zero",
        ],
    ),
    "lists": (listeners, None, "recommendation", "baseline,item_knn,ensemble", BY_TIME),
    "events": (events, "churned", None, LINEAR, [*CHURN, "data.ignore=[email, ward, account]"]),
    "images": (pictures, None, None, f"{LINEAR},knn", []),
    "graphs": (graphs, None, None, LINEAR, []),
    "molecules": (lambda _: with_unused(alcohols(60)), "amount", None, "linear_regression", USUAL),
    "network": (network, "side", None, LINEAR, ["data.id=name", "data.ignore=[ward, account]"]),
}
MADE_OF_ROWS = {"knn", "svm", "kmedoids", "lof", "identity"}
ALL_MADE_OF_ROWS = {"forecasting", "demand", "lists", "graphs", "molecules", "network"}


def found_in(pattern, *folders):
    """Search every file but code, and the cells of any Parquet file, which are compressed."""
    files = [file for folder in folders for file in folder.rglob("*") if file.is_file()]
    assert files
    found = {}
    for file in (file for file in files if file.suffix not in (".py", ".pyc", ".png")):
        content = file.read_bytes()
        if content.startswith(b"PAR1"):
            content = pd.read_parquet(file).to_csv().encode()
        content = re.sub(rb"base64,[\w+/=]+|[0-9a-f]{32,}|\.\d{7,}", b"", content)
        if match := pattern.search(content):
            found[str(file)] = content[max(match.start() - 80, 0) : match.end() + 20]
    return found


def what_git_would_get(study, copy):
    (study / ".gitignore").write_text("/data/raw\n" + gitignore_text())
    command("git", "init", "--quiet", cwd=study)
    for name in command("git", "ls-files", "--others", "--exclude-standard", cwd=study).split():
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(study / name, copy / name)
    assert (copy / "metrics/audit.json").is_file()
    return copy


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES)
def test_no_planted_value_leaves_the_study(tmp_path, family):
    make, target, task, kinds, settings = FAMILIES[family]
    store, edges = tmp_path / "store", None
    if family == "network":
        edges = "zqid" + communities(80)[1].astype(str)
        edges.iloc[0, 0] = "zqid-stranger"
    small = [f"models.{kind}.params={SMALL[kind]}" for kind in kinds.split(",") if kind in SMALL]
    settings = [*settings, *small, "validation.folds=2", f"tracking.uri=sqlite:///{store}/runs.db"]
    data = people() if make is people else make(tmp_path)
    made = Study(tmp_path / "study", data, target, kinds, settings, task=task, edges=edges)
    made.run().draw().run(track)
    study = etabli.Study(made.folder)
    if family == "classification" or (make is people and task != "generation"):
        with in_this_process():
            study.monitor(people(300))
    assert found_in(NOWHERE, made.folder / "data/interim")

    git = what_git_would_get(made.folder, tmp_path / "git")
    assert found_in(NOWHERE, git, store) == found_in(OF_ONE_ROW, git) == {}
    runs = {run.info.run_name: run for run in mlflow_runs(f"sqlite:///{store}/runs.db", "test")[1]}
    for name in made.models:
        members = set(made.models[name].get("weights", [name]))
        has_rows = family in ALL_MADE_OF_ROWS or bool(members & MADE_OF_ROWS)
        assert runs[name].data.metrics and ("etabli.model" in runs[name].data.tags) != has_rows
        exported = study.export(tmp_path / f"export-{name}", name)
        facts = describe_model(StoredModel.open(made.folder, name), made.settings)
        card = write_html(facts, None).encode()
        assert not NOWHERE.search(card) and not OF_ONE_ROW.search(card)
        unused = re.compile(rb"zqun\w+|77001\d\d(?!\d)") if has_rows else NOWHERE
        assert found_in(unused, exported) == {}
        if family == "private":
            assert found_in(OF_ONE_ROW, exported, store) == {}
            assert not list(exported.rglob("reference/*"))


@pytest.mark.slow
def test_rows_go_to_an_outside_store_only_when_the_user_asks(tmp_path, capsys):
    store = tmp_path / "store"
    settings = [*USUAL, "validation.folds=2", f"tracking.uri=sqlite:///{store}/runs.db"]
    made = Study(tmp_path / "study", people(), "churn", "knn", settings).run().draw().run(track)
    names = {file.name for file in store.rglob("*")}
    assert {"report.html", "roc.png"} <= names and not {"errors.csv", "MLmodel"} & names
    promote(read_params(made.folder), None)
    assert "made of rows: it carries up to 192 rows" in capsys.readouterr().err
    assert list(store.rglob("MLmodel")) and not list(store.rglob("errors.csv"))
    made.set("tracking.rows=true").run(track)
    assert found_in(NOWHERE, store)


@pytest.mark.slow
def test_the_real_history_has_no_planted_value_and_no_password(tmp_path):
    people().to_csv(tmp_path / "people.csv", index=False)
    settings = [*USUAL, PRIVATE, "tracking.uri=postgresql://user:zqunsecret@127.0.0.1:1/mlflow"]
    words = "--data=people.csv", "--query=FROM people", "--target=churn", f"--models={LINEAR}"
    printed = cli("init", "study", *words, *(f"--set={one}" for one in settings), cwd=tmp_path)
    folder = tmp_path / "study"
    printed += cli("run", cwd=folder, status=1)
    assert "MLflow at postgresql://user@127.0.0.1:1" in printed and "zqunsecret" not in printed
    assert "zqunsecret" in tracking_uri(read_params(folder).tracking.uri, folder)
    command("bash", "-c", "git add . && git commit -m results", cwd=folder, **AUTHOR)
    history = command("git", "log", "--all", "--patch", "--text", cwd=folder)
    assert "dvc.lock" in history and "income has a value far from its others" in history
    history = re.sub(r"[0-9a-f]{32,}|\.\d{7,}", "", history).encode()
    assert not NOWHERE.search(history) and not OF_ONE_ROW.search(history)
