import os
from pathlib import Path

import platformdirs
import pytest
from hypothesis import HealthCheck, settings

from ops_bus.home import HOME_VARIABLE, Home
from tests.support.watch import QUICK, watching

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A suite that is itself run under the watch must not join that run or its bus.
for name in [name for name in os.environ if name.startswith(("OPS_", "NATS_"))]:
    del os.environ[name]


@pytest.fixture(scope="session", autouse=True)
def _empty_user_folder(tmp_path_factory):
    """No test sees the user's agent settings or transcripts. Unpacked Debian packages stay in reach."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(platformdirs.user_cache_path()))
        patch.setenv("HOME", str(tmp_path_factory.mktemp("user")))
        for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME", "GITHUB_TOKEN"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test has an empty home of its own, and never sees the user's."""
    folder = tmp_path / "ops-home"
    folder.mkdir(exist_ok=True)
    monkeypatch.setenv(HOME_VARIABLE, str(folder))
    return Home.at(folder)


@pytest.fixture(scope="session")
def shared_data():
    """Real recordings, which are not part of the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"no recordings in {folder}")
    return folder


@pytest.fixture(scope="module")
def _module_watch(request, tmp_path_factory):
    with watching(tmp_path_factory.mktemp("watch"), getattr(request.module, "CONFIG", QUICK)) as running:
        yield running


@pytest.fixture
def watch(_module_watch, home, monkeypatch):
    """One running service for all tests of a module, with the module's CONFIG if it has one."""
    monkeypatch.setenv(HOME_VARIABLE, str(_module_watch.home.folder))
    return _module_watch
