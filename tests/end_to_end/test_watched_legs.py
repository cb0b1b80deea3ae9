"""Real legs and wrapped commands, under a real service."""

import os
import subprocess
import sys

import pytest

import ops_agents
from ops_bus.home import HOME_VARIABLE
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.runs.rows import Leg, Run
from tests.support.job_terminal import JobTerminal
from tests.support.processes import eventually
from tests.support.watch import COMMAND
from tests.support.wrapper import wrap


@pytest.fixture(autouse=True)
def home(watch):
    return watch.home


def ended(watch, run_id):
    return eventually(lambda: (run := watch.get(Run, run_id)) and not run.is_open and run)


def python(source):
    return [sys.executable, "-c", f"import ops_agents, os, sys, time\n{source}"]


def test_a_nudge_and_a_stop_reach_a_working_leg(watch):
    with ops_agents.leg("obedient") as leg:
        eventually(lambda: watch.get(Run, leg.run_id))
        watch.cli("runs", "nudge", leg.run_id)
        assert "operator" in eventually(lambda: leg.turn("", tools=["fetch"]).message)
        watch.cli("runs", "stop", leg.run_id)
        eventually(lambda: not leg.has_time())
    run = ended(watch, leg.run_id)
    assert (run.state, run.nudges) == ("stopped", 1)


def test_a_challenge_waits_for_the_authors_next_run(watch):
    with ops_agents.leg("author", scope="shop") as author:
        finding = author.finding("The cache has no effect")
    with ops_agents.leg("sceptic", scope="shop") as sceptic:
        assert [known["id"] for known in eventually(sceptic.findings)] == [finding]
        challenge = sceptic.challenge(finding, "Was it warm?")
        eventually(lambda: watch.get(Challenge, challenge))
        with ops_agents.leg("author") as author:
            (message,) = author.inbox()
            author.answer(message.about, "Yes, twice.")
        (answer,) = eventually(sceptic.inbox)
        sceptic.accept(answer.about)
    assert "Was it warm?" in message.text and "Yes, twice." in answer.text
    eventually(lambda: watch.get(Challenge, challenge).state == "dropped")


def test_a_leg_blocked_in_a_tool_beats_on_and_once_killed_is_lost_with_its_finding_kept(watch):
    source = (
        "with ops_agents.leg('doomed') as leg: print(leg.run_id, leg.finding('Last'), flush=True); input()"
    )
    with subprocess.Popen(python(source), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as agent:
        run_id, finding = agent.stdout.readline().split()
        eventually(lambda: (leg := watch.get(Leg, Leg.id_of(run_id, 1))) and leg.elapsed > 1)
        agent.kill()
    assert ended(watch, run_id).state == "lost"
    assert watch.json("findings", "show", finding)["sightings"] == 1


def test_a_python_leg_adopts_the_wrappers_leg_hands_off_through_it_and_has_the_last_word(watch, capfd):
    source = """with ops_agents.leg("inner", budget="1h") as leg:
    print(leg.run_id, leg.number, leg.checkpoint, leg.remaining <= 600)
    leg.turn("")
    leg.handoff("state")"""
    assert wrap(python(source), agent="inner", budget=600, run_id="r-inner") == 0
    assert capfd.readouterr().out == "r-inner 1 None True\nr-inner 2 state True\n"
    eventually(lambda: (leg := watch.get(Leg, Leg.id_of("r-inner", 2))) and leg.exit_status == 0)
    run = ended(watch, "r-inner")
    assert (run.state, run.legs, run.nudges) == ("silent_stop", 2, 1)


@pytest.mark.parametrize(
    ("script", "status", "ending"),
    [
        ('"$@"; exit 3', 3, ("failed", "The command exited with status 3.")),
        ('exec "$@"', 5, ("done", "Fine.")),
    ],
)
def test_a_legs_done_beats_the_exit_status_only_of_its_own_process(watch, script, status, ending):
    agent, id = (
        python("with ops_agents.leg('step') as leg: leg.done('Fine.')\nsys.exit(5)"),
        f"r-step{status}",
    )
    assert wrap(["sh", "-c", script, "sh", *agent], agent="step", run_id=id, strict=True) == status
    eventually(lambda: (leg := watch.get(Leg, Leg.id_of(id, 1))) and leg.exit_status == status)
    assert ((run := watch.get(Run, id)).state, run.reason) == ending
    assert watch.get(Leg, Leg.id_of(id, 1)).is_concluded == (run.state == "done")  # A part ends nothing.


def test_a_python_leg_that_the_wrapper_interrupts_is_out_of_time_and_not_failed(watch):
    source = "with ops_agents.leg('slow'): time.sleep(600)"
    assert wrap(python(source), agent="slow", budget=2, run_id="r-slow") == 124
    assert ended(watch, "r-slow").state == "out_of_time"


def test_a_detached_successor_outlives_the_wrapper_with_nothing_inherited(watch):
    successor = """with ops_agents.leg("relay") as leg:
    names = [name for name, value in os.environ.items() if name[:4] == "OPS_" and value]
    leg.done(f"{os.getsid(0) == os.getpid()} {leg.remaining} {names}")"""
    source = f"with ops_agents.leg('relay') as leg: leg.handoff(start={python(successor)})"
    wrap(python(source), agent="relay", budget=600, run_id="r-relay")
    run = ended(watch, "r-relay")
    assert (run.state, run.legs, run.reason) == ("done", 2, f"True inf ['{HOME_VARIABLE}']")


def test_a_handoff_that_cannot_start_its_successor_is_failed_and_not_left_waiting(watch):
    with pytest.raises(ops_agents.HandoffError), ops_agents.leg("stranded") as leg:
        leg.handoff(start=["/no/such/program"])
    run = ended(watch, leg.run_id)
    assert (run.state, "/no/such/program" in run.reason) == ("failed", True)


def test_a_finding_added_by_a_wrapped_command_belongs_to_its_run(watch):
    wrap([*COMMAND, "findings", "add", "The disk is full"], agent="shell", scope="db", run_id="r-shell")
    (finding,) = [row for row in watch.json("findings", "list") if row["agent"] == "shell"]
    assert (finding["scope"], ended(watch, "r-shell").state) == ("db", "done")
    assert finding["id"] in watch.cli("runs", "show", "r-shell").stdout


def test_ctrl_c_stops_a_leg_inside_the_wrapper(watch, tmp_path):
    source = "import time\nwith ops_agents.leg('typed') as leg: print('at work'); time.sleep(600)"
    argv = [sys.executable, "-m", "ops_console", "run", "--agent", "typed", "--run-id", "r-typed"]
    with JobTerminal([*argv, *python(source)], tmp_path, os.environ) as terminal:
        terminal.expect("at work")
        terminal.type("\x03")
        terminal.process.wait(60)
    assert ended(watch, "r-typed").state == "stopped"
