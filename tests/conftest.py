import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["ETABLI_PRIVACY_KEY"] = "a published key, so that the tests repeat"
os.environ.pop("MLFLOW_TRACKING_URI", None)
pytest.register_assert_rewrite("tests.support", "tests.stored.archives")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_store_of_another_test():
    yield
    os.environ.pop("MLFLOW_TRACKING_URI", None)  # MLflow leaves the last store's there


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
