"""The nights on which a sidecar starts the program: as a job, or for `runs resume` and `runs retry`."""

import json
import os
import shlex
from signal import SIGINT, SIGKILL

from ops_agents.clis.reader import OUR_PROMPT
from tests.clis.listing import TEXT, Nights
from tests.clis.night import JOB, WRAPPED, read
from tests.clis.programs import CLAUDE
from tests.clis.recoveries import CHECK, CLAIM, COMPLAINT, MEND, expect_one_session
from tests.clis.script import ANSWER, FIX, HEALTHY, HOLD, LOOK, OVERLOADED, Reply, Spell, shell
from tests.clis.stage import PATIENCE, PROMPT
from tests.support.processes import eventually
from tests.support.watch import COMMAND

QUESTION, DEFENCE = "Was the cache cold?", "I ran it twice."
OPS = shlex.join(COMMAND)  # Codex runs a login shell, which sets PATH anew.
RAISE = shell(f'{OPS} findings add "The date parser drops the zone"')
DEFEND = shell(
    f'until test -s asked; do sleep 1; done; {OPS} challenges answer $(cat asked) --defend "{DEFENCE}"'
)
NIGHTS = Nights()


def started(shift):
    shift.model.play([MEND, ANSWER], cue=COMPLAINT)
    _start(shift)
    _ended(shift)
    expect_one_session(shift)


def resumed(shift):
    _start(shift)
    _resume(shift, "failed")


def resumed_after_the_wrapper_died(shift):
    wrapper = shift.start()
    shift.wait_for("the held request", shift.model.is_holding)
    shift.wait_for("its turn", lambda: any(run["turns"] for run in read(shift.watch, "runs", "list")))
    os.killpg(wrapper.pid, SIGKILL)
    _resume(shift, "lost")


def resumed_after_ctrl_c(shift):
    wrapper = shift.start()
    shift.wait_for("the held request", shift.model.is_holding)
    os.killpg(wrapper.pid, SIGINT)
    _resume(shift, "stopped")


def retried(shift):
    _start(shift)
    first = _ended(shift)
    shift.model.play(HEALTHY)
    shift.operator("runs", "retry", first["id"])
    second = _ended(shift, lambda run: run["id"] != first["id"])
    shift.expect(second["retry_of"] == first["id"], "the new run does not name the old one")
    shift.expect(not shift.model.requests[-1].mentions(OUR_PROMPT), "it did not start afresh")


def challenged(shift):
    shift.model.play([DEFEND, Reply("I have defended it.")], cue=QUESTION)
    _start(shift)
    first = _ended(shift)
    (finding,) = read(shift.watch, "findings", "list")
    asked = shift.operator("challenges", "add", finding["id"], QUESTION, "--agent", "rival", "--json")
    (shift.stage.work / "asked").write_text(id := json.loads(asked)["id"])
    _ended(shift, lambda run: run["id"] != first["id"])
    told = next((each for each in shift.model.replies("main") if each.step == DEFEND), None)
    shift.expect(told and told.mentions(id) and told.mentions(PROMPT), "the model lacked its brief or task")
    (challenge,) = read(shift.watch, "challenges", "list")
    shift.expect(challenge["state"] == "answered", f"the challenge is {challenge['state']}")


def _start(shift):
    if shift.night.way == JOB:
        shift.operator("agents", "start", shift.night.agent)
    else:
        shift.start().wait(PATIENCE)


def _resume(shift, state):
    run = _ended(shift)
    shift.expect(run["state"] == state, f"it was {run['state']} before it was resumed, not {state}")
    shift.operator("runs", "resume", run["id"])
    _ended(shift, lambda run: run["legs"] > 1)
    expect_one_session(shift)


def _ended(shift, condition=lambda run: True):
    def found():
        return next((r for r in read(shift.watch, "runs", "list") if r["ended_at"] and condition(r)), None)

    return eventually(found, PATIENCE / 2, pause=1)


def add(title, steps, act, ways=(JOB,), **rest):
    NIGHTS.add(title, steps, "done", ways, act=act, live=True, has_own_watch=True, **rest)


terms = {"retries": 2, "check": CHECK}
add("started", [LOOK, Spell(OVERLOADED), FIX, CLAIM], started, terms=terms, setbacks=("outage", "check"))

once_more = {"also": ["failed"], "resumes": 1}
add("runs-resume", [LOOK, Spell(OVERLOADED), FIX, ANSWER], resumed, (JOB, WRAPPED), **once_more)
add("runs-resume-text", [LOOK, Spell(OVERLOADED), FIX, ANSWER], resumed, options=TEXT, **once_more)
steps = [LOOK, HOLD, FIX, ANSWER]
add("runs-resume-lost", steps, resumed_after_the_wrapper_died, [WRAPPED], also=["lost"], resumes=1)
add("runs-resume-stopped", steps, resumed_after_ctrl_c, [WRAPPED], resumes=1)
add("runs-retry", [LOOK, OVERLOADED], retried, programs=[CLAUDE], also=["failed"], runs=2, first="failed")

add("challenged", [RAISE, ANSWER], challenged, runs=2)
