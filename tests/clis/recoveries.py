"""The nights on which the wrapper has retries, and gets over trouble with nobody at the keyboard."""

from contextlib import suppress
from itertools import pairwise
from signal import SIGKILL

import psutil

from ops_agents.clis.reader import OUR_PROMPT
from ops_agents.clis.registry import cli_run_by
from ops_bus.recovery import FIRST_BACKOFF
from tests.clis import acts
from tests.clis.listing import ALL, JSON, TEXT, Nights, but, price_of_replies
from tests.clis.night import BOTH, WRAPPED
from tests.clis.programs import CLAUDE, CODEX, GEMINI, OPENCODE
from tests.clis.script import (
    ANSWER,
    BAD_KEY,
    FIX,
    HOLD,
    LOOK,
    OVERLOADED,
    STUCK,
    USAGE_LIMIT,
    WORK,
    Cut,
    Error,
    Hold,
    Limit,
    Reply,
    Spell,
    shell,
)
from tests.clis.stage import PATIENCE, PROMPT

# Seconds. Gemini CLI sits out half a minute by itself, and the wrapper lets OpenCode sit out a whole one.
LIMITS = {CLAUDE: 15, CODEX: 15, GEMINI: 35, OPENCODE: 85}
NO_PROGRESS_AFTER = 40  # Enough for a start on a busy machine, and less than Gemini CLI waits for a reply.
CHECK = "test -e mended || { echo FAILED test_dates: the zone is $((40 + 2)) minutes off; exit 1; }"
COMPLAINT = "the zone is 42 minutes off"  # Only in the check's output, and not in its command.
CLAIM, MEND = Reply("All tests pass."), shell("touch mended")
NIGHTS = Nights()


def got_over(shift, act=acts.left_alone):
    act(shift)
    expect_one_session(shift)
    status = shift.stage.executions[-1].returncode
    shift.expect(status == 0, f"the wrapper exited {status}")


def expect_one_session(shift):
    """The last request has the task, and all that the model said in any try."""
    *earlier, last = shift.model.replies("main")
    shift.expect(last.mentions(PROMPT), "the session lost its task")
    shift.expect(all(last.mentions(each.step.text) for each in earlier), "the session lost its history")
    repeated = [each for each in earlier if each.step.calls and not last.mentions(each.step.calls[0].command)]
    shift.expect(not repeated, "the session lost a call")


def waited_out(shift):
    got_over(shift)
    early = [each for each in _resumed(shift) if each.at < shift.model.resets_at]
    shift.expect(not early, f"it asked {len(early)} times before the reset")


def backed_off(shift):
    got_over(shift)
    pause = max(later.at - earlier.at for earlier, later in pairwise(shift.model.requests))
    shift.expect(pause >= FIRST_BACKOFF, f"it paused for only {pause:.1f} s")


def killed(shift):
    got_over(shift, acts.signalled(SIGKILL))


def killed_alone(depth):
    """Only the launcher, or only the process that does the work, as the kernel would for want of memory."""

    def act(shift):
        wrapper = psutil.Process(shift.start().pid)
        shift.wait_for("the held request", shift.model.is_holding)
        _programs_below(wrapper)[depth].kill()
        shift.stage.executions[-1].wait(PATIENCE)

    return lambda shift: got_over(shift, act)


def killed_in_a_call(shift):
    def act(shift):
        wrapper = psutil.Process(shift.start().pid)
        shift.wait_for("the call", (shift.stage.work / "began").exists)
        _programs_below(wrapper)[-1].kill()
        shift.stage.executions[-1].wait(PATIENCE)

    got_over(shift, act)
    left = [each for each in shift.stage.processes() if each.name() == "sleep"]
    shift.expect(not left, "the call was left running")


def _programs_below(wrapper):
    """A launcher comes before what it has started."""
    found = []
    for process in wrapper.children(recursive=True):
        with suppress(psutil.Error):
            found += [process] if cli_run_by(process.cmdline()) else []
    return found


def one_thing_after_another(shift):
    shift.model.play([MEND, ANSWER], cue=COMPLAINT)
    killed(shift)


def caught_out(shift):
    shift.model.play([MEND, ANSWER], cue=COMPLAINT)
    got_over(shift)
    shift.expect((shift.stage.work / "mended").exists(), "nothing was mended")


def given_up(shift):
    acts.left_alone(shift)
    shift.expect(not _resumed(shift), "it was tried again")
    shift.expect(shift.stage.executions[-1].returncode, "the wrapper exited 0")


def refused_once(shift):
    given_up(shift)
    refused = sum(isinstance(each.step, Error) for each in shift.model.requests)
    shift.expect(refused <= 2, f"the key was sent {refused} times")  # Some programs try twice themselves.


def _resumed(shift):
    return [each for each in shift.model.requests if each.thread == "main" and each.mentions(OUR_PROMPT)]


def add(title, steps, act, *setbacks, state="done", ways=(WRAPPED,), programs=ALL, terms=(), **rest):
    terms = {"retries": 1, **dict(terms)}
    NIGHTS.add(title, steps, state, ways, programs, act, terms=terms, setbacks=setbacks, **rest)


def add_each_way(title, *args, programs=ALL, **rest):
    """With a stream, with hooks as well, with plain text, and with one JSON document."""
    add(title, *args, ways=(WRAPPED, BOTH), programs=programs, **rest)
    add(f"{title}-text", *args, options=TEXT, programs=programs, **rest)
    with_json = [each for each in programs if each in (CLAUDE, GEMINI)]
    add(f"{title}-json", *args, options=JSON, programs=with_json, **rest)


for each in reversed(ALL):
    limit = Limit(LIMITS[each])
    add_each_way("retry-limit", [LOOK, limit, FIX, ANSWER], waited_out, "limit", programs=[each])
    add("retry-limit-at-once", [limit, LOOK, ANSWER], waited_out, "limit", programs=[each])

hang = {"ways": (WRAPPED, BOTH), "no_progress_after": NO_PROGRESS_AFTER}
add("retry-hang", [LOOK, Spell(HOLD), FIX, ANSWER], got_over, "hang", **hang)
# Codex leaves a slow command running, and asks the model again.
add("retry-hang-in-a-call", [LOOK, STUCK, FIX, ANSWER], got_over, "hang", programs=but(CODEX), **hang)
add(
    "retry-everything",
    [LOOK, Spell(OVERLOADED), WORK[0], HOLD, WORK[1], CLAIM],
    one_thing_after_another,
    *("outage", "crash", "check"),
    terms={"check": CHECK, "retries": 3},
)

add_each_way("retry-overload", [LOOK, Spell(OVERLOADED), FIX, ANSWER], backed_off, "outage")
add("retry-overload-at-once", [Spell(OVERLOADED), LOOK, ANSWER], backed_off, "outage")
add("retry-overload-at-once-text", [Spell(OVERLOADED), LOOK, ANSWER], backed_off, "outage", options=TEXT)
add("retry-broken", [LOOK, Spell(Cut()), FIX, ANSWER], backed_off, "outage")
add_each_way("retry-broken-half-way", [LOOK, Spell(Cut(ANSWER)), FIX, ANSWER], backed_off, "outage")

add_each_way("retry-kill", [LOOK, HOLD, FIX, ANSWER], killed, "crash")
for part, depth in ("launcher", 0), ("worker", 1):
    add(
        f"retry-kill-{part}",
        [LOOK, HOLD, FIX, ANSWER],
        killed_alone(depth),
        "crash",
        programs=[CODEX, GEMINI],
    )
add("retry-kill-in-a-call", [LOOK, STUCK, FIX, ANSWER], killed_in_a_call, "crash")
add("retry-kill-at-once", [HOLD, LOOK, ANSWER], killed, "crash")
add_each_way("retry-check", [LOOK, CLAIM], caught_out, "check", terms={"check": CHECK})

add_each_way("retry-bad-key", [LOOK, BAD_KEY], refused_once, state="failed", gave_up="the key was refused")
too_long = {"state": "failed", "terms": {"max_wait": "1s"}, "gave_up": "max_wait"}
add("retry-limit-too-long", [LOOK, Limit(7200), ANSWER], given_up, **too_long)
add("retry-daily-quota", [LOOK, USAGE_LIMIT], given_up, programs=[GEMINI], **too_long)

# Each try has two replies, and only those of both together pass the limit.
for each in ALL:
    add(
        "retry-spend-limit",
        [LOOK, CLAIM, *WORK[:2], Hold(WORK[2], 30), CLAIM],
        acts.cut_short_after(5, obedient=True),
        "check",
        state="over_spend",
        programs=[each],
        terms={"check": CHECK, "retries": 3},
        spend_limit=price_of_replies(each, 4),
        live=True,
    )
