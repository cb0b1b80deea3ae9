"""Input past a limit is refused in words, by a process whose memory is capped."""

import gzip
import subprocess
import sys
from pathlib import Path

import pytest

from ops_agents.clis.settings import hook_command
from tests.support.watch import COMMAND

ZERO = Path("/dev/zero")


def capped(command):
    with ZERO.open("rb") as endless:
        script = ["sh", "-c", 'ulimit -d 1500000; exec "$@"', "sh", *map(str, command)]
        done = subprocess.run(script, stdin=endless, capture_output=True, text=True, check=False)
    assert done.returncode and "Traceback" not in done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["emit", "--agent", "a"], "line 1 has no end"),
        (["mcp", "--agent", "a"], "line 1 has no end"),
        (["findings", "import", "-", "--agent", "a"], "larger than the limit"),
        (["attach", "claude-code", "--settings", ZERO], "not a regular file"),
    ],
    ids=["emit", "mcp", "sarif", "attach"],
)
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_an_endless_input_is_refused(arguments, cause):
    assert cause in capped([*COMMAND, *arguments])


def test_the_hook_refuses_an_endless_payload(home):
    assert "longer than the limit" in capped(hook_command("claude-code", "a", home.folder))


def test_import_refuses_a_gzip_bomb_and_a_line_of_tiny_values(tmp_path):
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(b"{}\n" * 2**20) * 3000)
    (tmp_path / "tiny").write_bytes(b'{"id":"a","turns":[' + b"{}," * 20_000_000 + b"{}]}")
    said = capped([*COMMAND, "import", tmp_path / "bomb.gz", tmp_path / "tiny"])
    assert "200 times its size" in said and "1,000,000 values" in said
