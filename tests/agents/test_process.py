import asyncio
import os
import signal
import subprocess
import sys

import pytest

from ops_agents import process
from tests.support.processes import APART, eventually, eventually_async, is_gone


def shell(script, **options):
    return process.run(["sh", "-c", script], **options)


@pytest.mark.parametrize(
    ("streams", "output", "words"),
    [("apart", b"given\n", "bad"), ("merged", b"given\nbad\n", "given\nbad"), ("discarded", b"", "")],
)
async def test_a_result_has_the_status_the_output_and_the_last_words(streams, output, words):
    result = await shell("cat; echo bad >&2; exit 3", stdin=b"given\n", streams=streams)
    assert (result.status, result.output, result.last_words) == (3, output, words)


async def test_last_words_are_masked():
    result = await shell("echo password=hunter-two >&2; exit 1")
    assert result.error == "exit status 1: password=[masked]"


@pytest.mark.parametrize("stream", [1, 2])
async def test_an_error_has_the_line_that_explains_it_from_either_stream(stream):
    result = await shell(f"echo 'fatal: no such branch' >&{stream}; echo tidying up >&2; exit 1")
    assert result.error == "exit status 1: fatal: no such branch"
    assert result.error_in_full.startswith(result.error) and result.error_in_full.endswith("\ntidying up")


async def test_a_command_that_did_not_end_by_itself_has_no_status():
    late, absent = await shell("sleep 600", timeout=0.1), await process.run(["/no/such/program"])
    assert (late.status, late.error) == (None, "it was killed at its time-out of 0.1s")
    assert absent.status is None and absent.error.startswith("it cannot start")


async def test_a_cancelled_command_gets_its_grace(tmp_path):
    script = "trap 'echo > tidied; exit' TERM; echo > ready; while :; do sleep 0.05; done"
    running = asyncio.create_task(shell(script, cwd=tmp_path, grace=60))
    await eventually_async((tmp_path / "ready").exists)
    running.cancel()
    await asyncio.wait([running])
    assert running.cancelled() and (tmp_path / "tidied").exists()


async def test_an_exit_of_its_own_leaves_its_background_processes_alone(tmp_path):
    script = "(until [ -e go ]; do sleep 0.02; done; echo late && touch served) &"
    assert (await shell(script, cwd=tmp_path)).error == ""
    (tmp_path / "go").touch()
    await eventually_async((tmp_path / "served").exists)


async def test_what_a_background_process_prints_later_is_stored_nowhere(tmp_path):
    late = "until [ -e go ]; do sleep 0.02; done; seq 99999 && ! test -f /dev/stdout; echo $? >s; mv s status"
    assert (await shell(f"echo now; ({late}) &", cwd=tmp_path)).output == b"now\n"
    (tmp_path / "go").touch()
    await eventually_async((tmp_path / "status").exists)
    assert (tmp_path / "status").read_text() == "0\n"


async def test_a_command_that_must_be_ended_takes_its_orphans_along_but_not_anothers(tmp_path):
    script = f"({APART} sh -c 'echo $$ >$0; exec sleep 600' $PID &); until [ -s $PID ]; do sleep 0.02; done"
    await shell(f"PID=spared; {script}", cwd=tmp_path)
    result = await shell(f"PID=ended; {script}; echo too much; sleep 600", cwd=tmp_path, limit=1)
    spared, ended = (int((tmp_path / name).read_text()) for name in ("spared", "ended"))
    assert (result.status, is_gone(ended), is_gone(spared)) == (None, True, False)
    os.kill(spared, signal.SIGKILL)


def test_the_time_out_holds_when_the_caller_is_killed(tmp_path):
    argv = ["sh", "-c", "echo $$ >pid; kill -9 $0; exec sleep 600"]
    script = f"""import asyncio, os, ops_agents.process
asyncio.run(ops_agents.process.run([*{argv}, str(os.getpid())], timeout=2))"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path)
    assert eventually(lambda: is_gone(int((tmp_path / "pid").read_text())))


def test_it_is_cheap_to_import():
    script = "import sys, ops_agents.process; print({'asyncio', 'psutil', 'msgspec'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
