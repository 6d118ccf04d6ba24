"""An older study's dvc.yaml and params.yaml are brought up to date, and lose nothing."""

import pytest

from etabli.core.errors import EtabliError
from etabli.settings.loader import parse_yaml, read_settings
from etabli.settings.stages import get_stage_body
from etabli.study.files.stage_definitions import study_stages
from etabli.study.files.upgrade import upgrade
from tests.stored.archives import stored_study, with_git_and_cache
from tests.support import REPOSITORY, cli, command, hashes, set_params, stages_run

OWN_STAGE = """\
  # Mine: the best model's name, for the team's page.
  announce:
    cmd: "grep '\\"best\\"' metrics/leaderboard.json > best.txt && echo 'A long command, which an upgrade must leave on its one line'"
    deps: [metrics/leaderboard.json]  # after the test
    outs:
    - best.txt: {cache: false}
"""  # noqa: E501


@pytest.fixture
def old(tmp_path_factory):
    return stored_study(tmp_path_factory, 1, "reduction")


def edit(file, before, after):
    text = file.read_text("utf-8")
    assert before in text
    file.write_text(text.replace(before, after, 1), "utf-8")


def remove_track(folder):
    text = (folder / "dvc.yaml").read_text("utf-8")
    edit(folder / "dvc.yaml", text[text.index("  track:") : text.index("\nplots:") + 1], "")


def upgraded(folder, capsys):
    upgrade(folder)
    return capsys.readouterr().err.splitlines()


def changes(preprocess):
    return ["Upgraded params.yaml: added deploy, with its default."] + [
        f"Upgraded dvc.yaml: {one}."
        for one in (
            "added a default for deploy",
            "ingest now writes models/records/ingest",
            f"{preprocess} now depends on custom",
            f"{preprocess} now writes metrics/private",
            f"{preprocess} now writes models/records/preprocess",
            "split now writes data/split/test_others.parquet",
            "added the stage aim (set each model's tuning goal and budget)",
            "train now depends on data/split/test_others.parquet",
            "train now depends on models/aims/${key}.json",
            "train now writes models/records/train/${key}",
            "select now depends on data/processed/encoder.pkl",
            "select now depends on custom",
            "select now writes models/validation.json",
            "select now writes models/reference",
            "select now writes models/records/select",
            "evaluate now depends on data/processed/encoder.pkl",
            "evaluate now depends on metrics/audit.json",
            "evaluate now depends on custom",
            "evaluate now depends on the setting preprocess",
            "evaluate now writes metrics/best.json",
            "evaluate now writes models/records/evaluate",
            "added the stage refit (fit on all rows, if deploy.refit is set)",
            "plot now depends on metrics/private",
            "plot now depends on metrics/listings",
            "plot now writes metrics/shareable",
            "plot now writes models/records/plot",
            "track now depends on data/split",
            "track now depends on metrics/shareable",
            "track now depends on models/reference",
            "track now depends on custom",
        )
    ]


def test_a_search_by_cost_needs_the_stage_that_notices_the_costs(tmp_path_factory, capsys):
    folder = stored_study(tmp_path_factory, 1, "reduced")
    costs = "evaluate.costs={fp: 1, fn: 9}"
    set_params(folder, costs, "validation.metric=cost", "models.naive_bayes.search={trials: 2}")
    with pytest.raises(EtabliError, match="needs the stage aim"):
        read_settings(folder)
    assert upgraded(folder, capsys) and read_settings(folder).evaluate.costs


def test_it_only_adds_says_so_and_is_then_done(old, capsys):
    edit(old / "dvc.yaml", "  split:\n", OWN_STAGE + "  # Theirs again.\n  split:\n")
    before = (old / "dvc.yaml").read_text("utf-8").splitlines()
    assert upgraded(old, capsys) == changes("preprocess")
    after = (old / "dvc.yaml").read_text("utf-8").splitlines()
    lines = iter(after)
    assert all(line in lines for line in before)

    found = parse_yaml("\n".join(after))["stages"]
    for name, wanted in study_stages()["stages"].items():
        for key, entries in get_stage_body(wanted).items():
            assert sorted(map(str, get_stage_body(found[name])[key])) == sorted(map(str, entries))
    files = hashes(old)
    assert upgraded(old, capsys) == [] and hashes(old) == files


def test_a_stage_that_the_user_renamed_or_replaced_is_not_doubled(old, capsys):
    edit(old / "dvc.yaml", "  preprocess:\n    cmd: python", "  prepare:\n    cmd: nice python")
    edit(old / "dvc.yaml", "python -P -m pipeline.stages.plot", "python my_plots.py")
    assert upgraded(old, capsys) == [one for one in changes("prepare") if "plot now" not in one]


def test_a_second_stage_of_the_users_that_runs_ours_is_left_alone(old, capsys):
    mine = "  mine:\n    cmd: cd other && python -m pipeline.stages.preprocess\n"
    edit(old / "dvc.yaml", "  split:\n", mine + "  split:\n")
    assert upgraded(old, capsys) == changes("preprocess")


def test_a_renamed_stage_still_carries_out_its_setting(old):
    edit(old / "dvc.yaml", "  track:\n", "  log:\n")
    set_params(old, "tracking.uri=sqlite:///other.db")
    assert read_settings(old).tracking.uri == "sqlite:///other.db"


def test_the_repository_is_left_alone(tmp_path, capsys):
    for name in ("etabli", "pipeline/stages"):
        (tmp_path / name).mkdir(parents=True)
    for name in ("dvc.yaml", "params.yaml"):
        (tmp_path / name).write_bytes((REPOSITORY / name).read_bytes())
    assert upgraded(tmp_path, capsys) == []


def test_a_key_that_came_later_may_be_absent_until_it_is_added(old, capsys):
    older = (old / "params.yaml").read_text("utf-8") + "# My last word"
    (old / "params.yaml").write_text(older, "utf-8")
    settings = read_settings(old)
    assert "Upgraded params.yaml: added deploy, with its default." in upgraded(old, capsys)
    assert (old / "params.yaml").read_text("utf-8").startswith(older + "\ndeploy: {} ")
    assert read_settings(old).model_dump() == settings.model_dump()

    (old / "params.yaml").write_text(older, "utf-16")
    with pytest.raises(EtabliError, match=r"Add:\ndeploy: \{\}"):
        upgraded(old, capsys)
    assert (old / "params.yaml").read_text("utf-16") == older


@pytest.mark.slow
def test_a_setting_without_its_stage_names_the_command_that_adds_it(old):
    remove_track(old)
    edit(old / "dvc.yaml", "  split:\n", OWN_STAGE + "  split:\n")
    read_settings(with_git_and_cache(old))
    set_params(old, "tracking.uri=sqlite:///other.db")
    message = "tracking.uri needs the stage track, which dvc.yaml lacks. `etabli run` adds it."
    assert message in command("dvc", "repro", "plot", cwd=old, status=255)
    assert message in cli("promote", cwd=old, status=1)

    printed = cli("run", cwd=old)
    assert "Upgraded dvc.yaml: added the stage track (log the results to MLflow)." in printed
    assert {"announce", "track"} <= set(stages_run(printed)) and (old / "other.db").exists()
    assert "best" in (old / "best.txt").read_text()


def test_a_folder_of_the_users_is_not_handed_to_dvc(old, capsys):
    (old / "models/reference").mkdir()
    (old / "models/reference/paper.pdf").write_text("mine")
    before = hashes(old)
    with pytest.raises(EtabliError, match=r"would delete paper\.pdf"):
        upgraded(old, capsys)
    assert hashes(old) == before
