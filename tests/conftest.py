import gc
import os
import shutil

import joblib
import pytest
from hypothesis import HealthCheck, settings

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["ETABLI_PRIVACY_KEY"] = "a published key, so that the tests repeat"
os.environ.pop("MLFLOW_TRACKING_URI", None)
# Idle threads of the numerical libraries would spin on the core that the other test process needs.
os.environ |= {"OMP_WAIT_POLICY": "PASSIVE", "OPENBLAS_THREAD_TIMEOUT": "4"}
pytest.register_assert_rewrite("tests.support", "tests.stored.archives")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Spare the garbage collector the millions of objects that the imports have made."""
    gc.freeze()
    gc.set_threshold(100_000)


@pytest.fixture(autouse=True, scope="session")
def each_table_is_audited_once():
    """Remember the audit's forests: `init` and the run ask alike, and tests share their tables."""
    from etabli.data.audit import probe

    real, known = probe.guesses, {}

    def remembered(matrix, answers, splits):
        key = joblib.hash((matrix, answers, splits := list(splits)))
        return (
            known[key] if key in known else known.setdefault(key, real(matrix, answers, splits))
        ).copy()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(probe, "guesses", remembered)
        yield


@pytest.fixture(autouse=True)
def no_store_of_another_test():
    yield
    os.environ.pop("MLFLOW_TRACKING_URI", None)  # MLflow leaves the last store's there


@pytest.fixture(autouse=True)
def empty_working_directory(tmp_path_factory, monkeypatch):
    """Fail any code that looks for a study in the current folder instead of the one it is given."""
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))


@pytest.fixture
def study(tmp_path_factory):
    from tests.support import Study

    return lambda *given, **named: Study(tmp_path_factory.mktemp("study"), *given, **named)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no chromium on the PATH")
    # Nothing but loopback can be resolved, so a page that needs the network shows it.
    offline = "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic", offline])
