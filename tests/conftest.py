"""Keeps every test away from the user's files, and holds the fixtures that several folders share."""

import gc
import os
import subprocess

import platformdirs
import pytest
from hypothesis import HealthCheck, settings

import ops_agents.testing
from ops_bus import credentials
from ops_bus.home import HOME_VARIABLE, Home
from tests.support.bus import local_bus
from tests.support.cluster import Cluster
from tests.support.paths import SHARED_DATA
from tests.support.timeline import Timeline
from tests.support.watch import QUICK, watching

_USER_VARIABLES = (
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "GEMINI_CLI_HOME",
    "OPENCODE_DB",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "GITHUB_TOKEN",
)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A suite that is itself run under the watch must not join that run, its bus or its telemetry.
for name in [name for name in os.environ if name.startswith(("OPS_", "NATS_", "OTEL_"))]:
    del os.environ[name]


def pytest_collection():
    gc.disable()


def pytest_collection_finish():
    """The frameworks' imports leave many objects, which each collection of garbage would walk again."""
    gc.freeze()
    gc.enable()


@pytest.fixture(scope="session", autouse=True)
def _empty_user_folder(tmp_path_factory):
    """No test sees the user's agent settings or transcripts. Unpacked Debian packages stay in reach."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(platformdirs.user_cache_path()))
        patch.setenv("HOME", str(tmp_path_factory.mktemp("user")))
        for name in _USER_VARIABLES:
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test has an empty home of its own, and never sees the user's."""
    credentials.forget()  # The secrets of an earlier test's config.
    folder = tmp_path / "ops-home"
    folder.mkdir(exist_ok=True)
    monkeypatch.setenv(HOME_VARIABLE, str(folder))
    return Home.at(folder)


@pytest.fixture(scope="session")
def shared_data():
    """Real recordings, which are not part of the project."""
    if not SHARED_DATA.is_dir():
        pytest.skip(f"no recordings in {SHARED_DATA}")
    return SHARED_DATA


@pytest.fixture(scope="module")
def gone():
    """The id of a process that has exited."""
    with subprocess.Popen(["true"]) as process:
        return process.pid


@pytest.fixture
def seen():
    """What the legs of this test report, with no bus."""
    with ops_agents.testing.watch() as reports:
        yield reports


@pytest.fixture
def timeline(home):
    """The rules in virtual time, over the home's record, so that commands can read the result."""
    return Timeline(path=home.database)


@pytest.fixture
def server(home):
    """The home's own nats-server, with its stream and no service."""
    with local_bus(home) as running:
        yield running


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture(scope="module")
def _module_watch(request, tmp_path_factory):
    with watching(tmp_path_factory.mktemp("watch"), getattr(request.module, "CONFIG", QUICK)) as running:
        yield running


@pytest.fixture
def watch(_module_watch, home, monkeypatch):
    """One running service for all tests of a module, with the module's CONFIG if it has one."""
    monkeypatch.setenv(HOME_VARIABLE, str(_module_watch.home.folder))
    return _module_watch
