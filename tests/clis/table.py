"""The nights that are only watched, with their verdicts. gaps.py has the replies that no watch can count."""

from signal import SIGKILL, SIGTERM

from tests.clis import acts
from tests.clis.listing import ALL, JSON, TEXT, WATCHED, Nights, but, price_of_replies
from tests.clis.night import ATTACHED, BOTH, IMPORTED, SCRIPTED, WRAPPED
from tests.clis.programs import CLAUDE, CODEX, GEMINI, OPENCODE
from tests.clis.script import (
    ANNOUNCEMENT,
    ANSWER,
    BAD_KEY,
    CUT_OFF,
    DENIED,
    EMPTY,
    ENDLESS_BUILD,
    ENDLESS_SUBAGENT,
    FAILING_CALL,
    FIX,
    HEALTHY,
    HOLD,
    LOOK,
    LOOP,
    OVERLOADED,
    REASONING,
    REFUSAL,
    SERVER_ERROR,
    SHORT_BUILD,
    STRUCTURED,
    TOO_MANY,
    TWO_PROMPTS,
    USAGE_LIMIT,
    WORK,
    WRITE,
    Error,
    Hold,
    slowly,
)

EVERY_WAY = (*WATCHED, IMPORTED)
NO_LEAVE = {"allowed": False}
NIGHTS = Nights()
add = NIGHTS.add

# These mostly wait, so they start first.
add("budget", [LOOK, HOLD, FIX, ANSWER], "done", [WRAPPED], act=acts.given_a_budget)
add(
    "permission",
    [WRITE, ANSWER],
    "done",
    [ATTACHED],
    act=acts.permitted_by_a_person,
    also=["needs_you"],
    options=NO_LEAVE,
    live=True,
)
add(
    "long-retry",
    [LOOK, Error(429, retry_after=65), ANSWER],
    "done",
    [ATTACHED],
    [OPENCODE],
    acts.held_back,
    also=["rate_limited"],
    live=True,
)
add("interrupt", [LOOK, HOLD], "stopped", [ATTACHED], act=acts.interrupted_by_a_person)

# Healthy work.
add("healthy", HEALTHY, "done", [*EVERY_WAY, BOTH, SCRIPTED])
add("healthy-text", HEALTHY, "done", [WRAPPED], options=TEXT)
add("healthy-json", HEALTHY, "done", [WRAPPED], [CLAUDE, GEMINI], options=JSON)
add("default-model", HEALTHY, "done", options={"model": ""})
add("resume", TWO_PROMPTS, "done", [ATTACHED, IMPORTED], act=acts.resumed)
add("resume", TWO_PROMPTS, "done", [WRAPPED], act=acts.resumed, runs=2)
add("resume", TWO_PROMPTS, "done", [BOTH], act=acts.resumed_under_the_wrapper, runs=2)
add("continue-text", TWO_PROMPTS, "done", [WRAPPED], [CLAUDE], acts.continued("-c"), options=TEXT, runs=2)
add("fork", TWO_PROMPTS, "done", WATCHED, [CLAUDE], acts.continued("-c", "--fork-session"), runs=2)
add("schema", STRUCTURED, "done", [*WATCHED, BOTH], [CLAUDE], options=CLAUDE.with_schema)
add("mcp", [ANSWER], "done", act=acts.given_mcp, live=True)
for each in ALL:
    add("subagent", [*each.subagent(), ANSWER], "done", EVERY_WAY, [each])
    add("compaction", [*each.compaction(), FIX, ANSWER], "done", EVERY_WAY, [each], compactions=1)

# Replies that are no answer.
add("one-empty", [LOOK, EMPTY, ANSWER], "done")
add("one-announcement", [LOOK, ANNOUNCEMENT, ANSWER], "done", programs=[CLAUDE, CODEX])
add("empty", [EMPTY], "silent_stop")
add("call-then-empty", [LOOK, EMPTY], "silent_stop", [*EVERY_WAY, BOTH, SCRIPTED])
add("call-then-empty-text", [LOOK, EMPTY], "silent_stop", [WRAPPED], options=TEXT)
add("call-then-empty-json", [LOOK, EMPTY], "silent_stop", [WRAPPED], [CLAUDE, GEMINI], options=JSON)
add("reasoning-only", [REASONING], "silent_stop")
add("announcement", [LOOK, ANNOUNCEMENT], "silent_stop")
add("cut-off", [LOOK, CUT_OFF], "failed", programs=[CLAUDE, CODEX])  # They report it as an error.
add("cut-off", [LOOK, CUT_OFF], "silent_stop", programs=[OPENCODE])  # Gemini CLI keeps no finish reason.
add("refusal", [LOOK, REFUSAL], "failed")

# The provider's errors. Gemini CLI writes none in its file.
for title, error in {"bad-key": BAD_KEY, "usage-limit": USAGE_LIMIT}.items():
    add(title, [LOOK, error], "failed")
    add(title, [LOOK, error], "failed", [IMPORTED], but(GEMINI))
    add(title, [LOOK, error], "unknown", [IMPORTED], [GEMINI])
add("bad-key-text", [LOOK, BAD_KEY], "failed", [WRAPPED], options=TEXT)
add("too-many-requests", [LOOK, TOO_MANY], "failed")
add("overloaded", [LOOK, OVERLOADED], "failed")
add("one-429", [LOOK, TOO_MANY, ANSWER], "done", programs=but(CODEX))  # Codex never retries a 429.
add("one-500", [LOOK, SERVER_ERROR, ANSWER], "done", programs=[CODEX])

# Work left undone. Claude Code waits for a command in the background, but not for ever for a subagent.
add("denied", DENIED, "failed", options=NO_LEAVE)
add("denied-text", DENIED, "failed", programs=[CLAUDE], options=CLAUDE.asking | TEXT)
add("denied-default-model", DENIED, "failed", programs=[CODEX], options=NO_LEAVE | TEXT | {"model": ""})
add("background-default-model", ENDLESS_BUILD, "silent_stop", programs=[CODEX], options=TEXT | {"model": ""})
add("own-spend-limit", [*WORK, ANSWER], "over_spend", programs=[CLAUDE], options=CLAUDE.with_cents | TEXT)
add("background", ENDLESS_BUILD, "silent_stop", programs=[CODEX, GEMINI])
add("background", ENDLESS_SUBAGENT, "silent_stop", programs=[CLAUDE])
add("background-awaited", SHORT_BUILD, "done", programs=[CLAUDE])

# Deaths.
add("sigkill", [LOOK, HOLD], "lost", [ATTACHED], act=acts.signalled(SIGKILL))
add("sigkill", [LOOK, HOLD], "failed", [WRAPPED], act=acts.signalled(SIGKILL))
add("sigkill", [LOOK, HOLD], "unknown", [IMPORTED], act=acts.signalled(SIGKILL))
add("sigterm", [LOOK, HOLD], "failed", [ATTACHED], [CLAUDE, GEMINI], act=acts.signalled(SIGTERM))
add(
    "sigterm", [LOOK, HOLD], "stopped", [ATTACHED], [CODEX], act=acts.signalled(SIGTERM)
)  # It records the signal.
add("sigterm", [LOOK, HOLD], "lost", [ATTACHED], [OPENCODE], act=acts.signalled(SIGTERM))  # No last word.

# Loops. Gemini CLI's own guard ends the run.
add("loop", LOOP, "done", [ATTACHED, IMPORTED], but(GEMINI), also=["loop"])
add("loop", LOOP, "done", [WRAPPED], but(GEMINI), also=["loop"], interrupted=True)
add("loop", [FAILING_CALL], "failed", [ATTACHED], [GEMINI], also=["loop"])
add("loop", [FAILING_CALL], "failed", [WRAPPED], [GEMINI], also=["loop"], interrupted=True)

# Orders. A hook passes them on between calls; the wrapper interrupts, here while the model is thinking.
for way, steps in (ATTACHED, slowly(WORK, 2)), (BOTH, slowly(WORK, 2)), (WRAPPED, slowly(WORK[:2], 30)):
    add("nudge", [LOOK, *steps, ANSWER], "done", [way], act=acts.nudged, live=True, interrupted=way == BOTH)
add("stop", [LOOK, *slowly(WORK, 2), ANSWER], "stopped", [ATTACHED], act=acts.stopped, live=True)
add("stop", [LOOK, HOLD], "stopped", [WRAPPED], act=acts.stopped, live=True)

# The third reply passes the limit. An attached agent then has five calls to wrap up.
for each in ALL:
    limit = {"spend_limit": price_of_replies(each, 3), "live": True}
    steps = [*WORK[:3], *slowly(WORK[3:], 2), ANSWER]
    add("spend-limit", steps, "over_spend", [ATTACHED], [each], acts.cut_short_after(11), **limit)
    steps = [*WORK[:3], Hold(WORK[3], 30), ANSWER]
    add(
        "spend-limit", steps, "over_spend", [WRAPPED], [each], acts.cut_short_after(4, obedient=True), **limit
    )
