import asyncio
import signal
import subprocess
import sys

import pytest

from ops_agents import process
from tests.support.processes import eventually_async, is_gone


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


@pytest.mark.parametrize(
    ("trap", "grace", "status"), [("trap 'exit 7' USR1", 60, 7), ("trap '' USR1 TERM", 0.1, -signal.SIGKILL)]
)
async def test_a_group_gets_the_first_signal_and_is_killed_if_it_stays(trap, grace, status):
    script = f"{trap}; (trap '' USR1; sh -c 'echo $PPID'; exec sleep 600) & wait"
    with subprocess.Popen(["sh", "-c", script], stdout=subprocess.PIPE, start_new_session=True) as leader:
        job = int(leader.stdout.readline())
        process.end_group(leader, signal.SIGUSR1, grace)
    assert leader.returncode == status
    await eventually_async(lambda: is_gone(job))


def test_it_is_cheap_to_import():
    script = "import sys, ops_agents.process; print({'asyncio', 'psutil', 'msgspec'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
