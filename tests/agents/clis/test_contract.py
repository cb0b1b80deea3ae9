"""What every CLI's folder must keep to, however many there are."""

import subprocess
import sys

import pytest

from ops_agents.clis.dialect import dialect_of
from ops_agents.clis.registry import CLIS, WITH_HOOKS
from tests.support.paths import ROOT


@pytest.mark.parametrize("name", CLIS)
def test_its_folder_its_dialect_and_its_reader_agree_on_its_name(name):
    cli = CLIS[name]
    assert type(cli).__module__ == f"ops_agents.clis.{name.replace('-', '_')}.cli"
    assert cli.transcript is None or cli.transcript.cli == name
    assert cli.dialect is None or (cli.dialect is dialect_of(name) and cli.dialect.name == name)


@pytest.mark.parametrize("name", CLIS)
def test_what_it_defines_comes_with_what_that_needs(name):
    cli = CLIS[name]
    finds_transcripts = bool(cli.transcript_glob(""))
    assert hasattr(cli, "home") or not (finds_transcripts or cli.dialect), "define `home`"
    assert cli.transcript or not finds_transcripts, "define `transcript`"


@pytest.mark.parametrize("name", WITH_HOOKS)
def test_its_dialect_loads_nothing_slow(name):
    code = f"import sys; from ops_agents.clis.dialect import *; dialect_of({name!r}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-E", "-S", "-c", code], cwd=ROOT / "agents", text=True)
    assert not {"re", "typing", "pathlib", "collections", "ops_bus"} & set(loaded.split())
