"""What happens to a program during its night."""

import json
import os
from contextlib import suppress

import psutil

from tests.clis.night import read
from tests.clis.script import ANSWER, LOOK, Tool, call
from tests.clis.stage import PATIENCE

NUDGE = "Leave the sitemap alone."
WRAP_UP = "This run has used $"
BUDGET = "50s"  # Enough for a leg on a busy machine, and less than Gemini CLI waits for a reply.
ENTER, ESCAPE = "\r", "\x1b"


def left_alone(shift):
    shift.start().wait(PATIENCE)


def resumed(shift):
    left_alone(shift)
    shift.start("Commit it.", resume=shift.stage.session()).wait(PATIENCE)
    expect_history(shift)


def continued(*options):
    """A second execution takes the first one's session up, without naming it."""

    def act(shift):
        left_alone(shift)
        shift.start("Commit it.", extra=options).wait(PATIENCE)
        expect_history(shift)

    return act


def resumed_under_the_wrapper(shift):
    shift.stage.start(shift.stage.command()).wait(PATIENCE)
    shift.start("Commit it.", resume=shift.stage.session()).wait(PATIENCE)


def signalled(signal):
    def act(shift):
        process = shift.start()
        shift.wait_for("the held request", shift.model.is_holding)
        if shift.night.is_wrapped:  # The program shares its process group with the wrapper, which is spared.
            (keeper,) = psutil.Process(process.pid).children()
            for each in keeper.children(recursive=True):
                with suppress(ProcessLookupError):
                    if os.getpgid(each.pid) == process.pid:
                        os.kill(each.pid, signal)
        else:
            os.killpg(process.pid, signal)
        process.wait(PATIENCE)

    return act


def nudged(shift):
    shift.model.play([ANSWER], cue=NUDGE)
    process = shift.start()
    shift.wait_for("the held request", shift.model.is_holding)
    shift.operator("runs", "nudge", shift.run(), NUDGE)
    process.wait(PATIENCE)
    shift.expect(shift.model.replies("main")[-1].mentions(NUDGE), "the nudge did not reach the model")
    expect_history(shift)


def stopped(shift):
    process = shift.start()
    shift.wait_for("the held request", shift.model.is_holding)
    shift.operator("runs", "stop", shift.run())
    before = len(shift.model.requests)
    process.wait(PATIENCE)
    later = len(shift.model.requests) - before
    shift.expect(later <= 2, f"the model was called {later} times after the stop")


def given_a_budget(shift):
    shift.start(wrapper=("--budget", BUDGET)).wait(PATIENCE)
    shift.expect(shift.model.is_holding(), "the budget ran out before the held request")
    expect_history(shift)


def cut_short_after(replies, obedient=False):
    def act(shift):
        if obedient:
            shift.model.play([ANSWER], cue=WRAP_UP)
        left_alone(shift)
        paid = len(shift.model.replies("main"))
        shift.expect(paid <= replies, f"it went on for {paid} replies, where {replies} is the most")

    return act


def given_mcp(shift):
    """The model raises one finding, and challenges another agent's."""
    agent = shift.night.agent
    rival = ("findings", "add", "The cart is slow", "--agent", "rival", "--scope", agent, "--json")
    target = json.loads(shift.operator(*rival))["id"]
    raising = Tool("ops_raise_finding", {"title": "The date parser drops the zone", "key": agent})
    challenging = Tool("ops_challenge", {"target": target, "question": "Was the cache cold?"})
    shift.model.play([call(raising), call(challenging), ANSWER])
    identity = [] if shift.night.is_wrapped else ["--agent", agent, "--scope", "example.org"]
    shift.night.program.add_mcp(shift.stage.home, ["ops-console", "mcp", *identity])
    left_alone(shift)
    findings, challenges = (read(shift.watch, rows, "list") for rows in ("findings", "challenges"))
    shift.expect(any(each["agent"] == agent for each in findings), "the finding is not recorded")
    shift.expect(any(each["target"] == target for each in challenges), "the challenge is not recorded")


def held_back(shift):
    process = shift.start()
    run = shift.run("rate_limited")
    incidents = shift.wait_for("the incident", lambda: read(shift.watch, "runs", "show", run)["incidents"])
    shift.expect("limited until" in json.dumps(incidents), "the end of the wait is not known")
    process.wait(PATIENCE)


def permitted_by_a_person(shift):
    terminal = _sit_down(shift)
    run = shift.run("needs_you")
    shift.wait_for("the incident", lambda: read(shift.watch, "runs", "show", run)["incidents"])
    terminal.type(ENTER)
    shift.wait_for("the answer", lambda: terminal.has_shown(ANSWER.text))
    shift.run("idle")
    _quit(shift)


def interrupted_by_a_person(shift):
    terminal = _sit_down(shift)
    shift.wait_for("the held request", shift.model.is_holding)
    terminal.type(*ESCAPE * shift.night.program.escapes)
    shift.wait_for("the interrupt", shift.model.hung_up.is_set)
    _quit(shift)


def _sit_down(shift):
    shift.stage.start_on_terminal(shift.stage.command(output="terminal", **shift.night.options))
    return shift.stage.terminal


def _quit(shift):
    shift.stage.terminal.type(shift.night.program.quit, ENTER)
    shift.stage.executions[-1].wait(PATIENCE)


def expect_history(shift):
    shift.expect(shift.model.replies("main")[-1].mentions(LOOK.text), "the session lost its history")
