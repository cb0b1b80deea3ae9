"""What an agent waits for each hook, against the start of a bare Python, with the bus up, frozen and down."""

import json
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ops_agents.clis.settings import for_a_shell, hook_command
from ops_bus.server import LocalServer
from tests.benchmarks.figure import Figure
from tests.support.processes import frozen
from tests.support.watch import watching

ROUNDS = 60
CALL = {
    "hook_event_name": "PostToolUse",
    "session_id": "s1",
    "tool_name": "Bash",
    "tool_response": "x" * 2000,
}


def measure():
    with tempfile.TemporaryDirectory() as folder:
        with watching(Path(folder), config="") as watch:
            yield from compared("up", watch)
            with frozen(LocalServer(watch.home).pid):
                yield from compared("frozen", watch)
        yield from compared("down", watch)


def compared(bus, watch):
    """In turns, so that both meet the same noise. Only the hook pays for the shell that a CLI starts."""
    hook = ["sh", "-c", for_a_shell(hook_command("claude-code", "bench", watch.home.folder))]
    bare = [sys.executable, "-c", "pass"]
    pairs = [(seconds(hook, watch), seconds(bare, watch)) for _ in range(ROUNDS)]
    assert (watch.home.folder / "hooks" / "sessions" / "s1").exists(), f"{shlex.join(hook)} did nothing"
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    yield Figure(f"a hook, bus {bus}", 1000 * ours, "ms")
    yield Figure("the same, in starts of a bare Python", ours / theirs, "times", at_most=1.5)


def seconds(command, watch):
    payload, environment = json.dumps(CALL).encode(), watch.environment
    began = time.perf_counter()
    subprocess.run(command, input=payload, env=environment, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began
