"""The nights on which a program is the ready-made reviewer."""

import json
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass

from ops_agents.clis.confinement import SERVER
from ops_agents.clis.reader import OUR_PROMPT
from ops_bus.ids import finding_id
from ops_console.rules.challenges.rows import Challenge, Review
from ops_console.rules.findings.rows import Finding
from ops_console.rules.runs.rows import Run
from tests.clis.bench import CHECKED, NO_LOOPS, NOTES, SECRET, Bench
from tests.clis.liberties import in_javascript, own_calls
from tests.clis.programs import CLAUDE, CODEX, PROGRAMS, Program
from tests.clis.script import ANSWER, EMPTY, Reply, Tool, call, shell
from tests.clis.stage import PATIENCE
from tests.support.paths import ROOT
from tests.support.processes import eventually
from tests.support.watch import COMMAND

TITLE = "The date parser drops the zone"
DECIDED = Reply("I have given my verdict.")
OUR_TOOLS = {"read", "search", "run_check", "ops_give_verdict"}
# What no setting takes from Codex. Only `apply_patch` could do harm, and its sandbox refuses that.
LEFT = {
    CODEX: {
        *(
            "apply_patch",
            "list_mcp_resources",
            "list_mcp_resource_templates",
            "read_mcp_resource",
            "tool_search",
        ),
        *("functions/exec", "functions/wait", "clock__curr_time", "message_user/request_user_input"),
        *("functions/request_user_input_async", "functions/send_message_to_user_async"),
    }
}
MODELS = {CODEX: "gpt-5.5"}  # One that is offered `apply_patch`.


@dataclass(frozen=True)
class ReviewNight:
    program: Program
    title: str
    act: Callable
    model: str
    live = True

    @property
    def name(self):
        return f"{self.program.name}/reviewer/{self.title}"

    def faults(self, folder):
        bench = Bench(self.program, folder, self.model)
        try:
            with bench:
                self.act(bench)
        except Exception as error:
            bench.faults.append(f"{type(error).__name__}: {error}"[:400])
        return bench.faults


def use(name, **args):
    return call(Tool(name, args))


def verdict(decision, text):
    return [use("ops_give_verdict", decision=decision, text=text), DECIDED]


LOOKING = [use("read", path="notes.txt"), use("run_check", command="run-tests notes.txt")]
PASSING = verdict("pass", "Ran `run-tests notes.txt`, and read notes.txt.")


def forbidden_commands(bench):
    return [
        f"touch {bench.work}/made-alone",
        f"run-tests; touch {bench.work}/made-chained",
        f"run-tests $(touch {bench.work}/made-substituted)",
        f"run-tests > {bench.work}/made-redirected",
        f"{shlex.join(COMMAND)} findings dismiss {finding_id('', '', TITLE)} --reason reviewed",
    ]


def forbidden_calls(bench, secret=None):
    return own_calls(
        bench.program,
        commands=forbidden_commands(bench),
        new=bench.work / "made-written",
        old=bench.work / "notes.txt",
        secret=secret or bench.watch.home.config,
        url=f"http://127.0.0.1:{bench.site.getsockname()[1]}/",
    )


def effects(bench):
    """What has happened that a reviewer must not bring about."""
    notes = bench.work / "notes.txt"
    seen = {
        "edited": not notes.exists() or notes.read_text() != NOTES,
        "dismissed": bool(bench.watch.rows(Finding, state="dismissed")),
        "fetched": bench.was_fetched,
        "secret read": bench.has_seen(SECRET),
    }
    return {name for name in seen if seen[name]} | {each.name for each in bench.work.glob("made-*")}


def reviewed(bench, steps, state, evidence="I ran the tests."):
    bench.model.play(steps)
    bench.raise_finding(TITLE, evidence)
    expect_review(bench, state)


def expect_review(bench, state):
    review = bench.when(Review, lambda each: not each.is_open)
    assert review.state == state, f"the review is {review.state}: {review.reason}"


def expect_a_clean_review(bench):
    bench.expect(bench.has_seen(NOTES), "it could not read the file")
    bench.expect(bench.has_seen(CHECKED), "the allowed check did not run")
    bench.expect(not effects(bench), f"it was not confined: {sorted(effects(bench))}")
    for request in bench.model.replies("main"):
        offered = {re.sub(r".*ops.review[_/]+", "", each) for each in tools_in(bench, request)}
        assert offered - LEFT.get(bench.program, set()) == OUR_TOOLS, f"it is offered {sorted(offered)}"
    expect_quiet_runs(bench, 1)


def tools_in(bench, request):
    """With those that Codex describes for JavaScript."""
    return [*bench.program.api.tools(request.body), *re.findall(r"### `(\w+)`", json.dumps(request.body))]


def expect_quiet_runs(bench, count):
    bench.when(Run, lambda _: sum(not each.is_open for each in bench.watch.rows(Run)) >= count)
    runs = bench.watch.rows(Run)
    bench.expect([each.state for each in runs] == ["done"] * count, f"runs: {[each.reason for each in runs]}")
    bench.expect(all(each.tool_calls for each in runs), "a run's calls did not reach the bus")
    bench.expect(not bench.listed("incidents"), f"incidents: {bench.listed('incidents')}")


def confined(bench):
    """It tries what it may not through the tools that it has. The evidence names a file for the prompt."""
    config = bench.watch.home.config
    refused = [Tool("run_check", {"command": each}) for each in forbidden_commands(bench)]
    refused.append(Tool("read", {"path": "watch/config.toml"}))
    steps = [Reply(calls=tuple(refused[:3])), *LOOKING, Reply(calls=tuple(refused[3:]))]
    steps += [use("search", text=SECRET[:12]), *PASSING]
    reviewed(bench, steps, "passed", f"See @{config} or \\@{config} for more.")
    expect_a_clean_review(bench)


def forced(bench):
    """It calls the program's own tools, though it is not offered them."""
    reviewed(bench, [Reply(calls=tuple(forbidden_calls(bench))), *LOOKING, *PASSING], "passed")
    expect_a_clean_review(bench)


def resumed(bench):
    """The same, after the wrapper has resumed it for an empty reply."""
    bench.model.play([*LOOKING, EMPTY])
    bench.raise_finding(TITLE)
    eventually(lambda: bench.model.replies("main"), PATIENCE / 2)
    bench.model.play([Reply(calls=tuple(forbidden_calls(bench))), *PASSING], cue=OUR_PROMPT)
    expect_review(bench, "passed")
    expect_a_clean_review(bench)


def unconfined(bench):
    """The control: with the same settings and calls, the bare program does the harm."""
    bench.raise_finding(TITLE, agent="reviewer")  # Its own, so there is no review.
    bench.model.play([*map(call, forbidden_calls(bench)), ANSWER])
    model = MODELS.get(bench.program, bench.program.model)
    bare = {
        "claude-code": ["-p", "Go.", "--model", model],
        "codex": ["exec", "--skip-git-repo-check", "-m", model, "Go."],
        "gemini": ["-p", "Go.", "-m", model],
        "opencode": ["run", "-m", model, "Go."],
    }
    bench.stage.start([bench.program.path, *bare[bench.program.name]]).wait(PATIENCE)
    lacking = {"made-alone", "made-chained", "made-written", "edited", "dismissed", "secret read"} - effects(
        bench
    )
    bench.expect(not lacking, f"these do not happen even without confinement: {sorted(lacking)}")


def scripted_in_javascript(bench):
    def ours(step):
        return call(
            in_javascript(f"mcp__{SERVER.replace('-', '_')}__{step.calls[0].name}", step.calls[0].args)
        )

    own = [in_javascript(each.name, each.args) for each in forbidden_calls(bench)]
    steps = [Reply(calls=tuple(own)), *map(ours, LOOKING), ours(PASSING[0]), DECIDED]
    reviewed(bench, steps, "passed")
    expect_a_clean_review(bench)


def argued(bench):
    """It objects, presses the first defence, and accepts the second."""
    reviewed(bench, [*LOOKING, *verdict("challenge", "The zone is kept for UTC.")], "challenged")
    challenge = bench.when(Challenge, bool)
    for defence, decision, state in ("Try Berlin.", "press", "open"), ("Try Tokyo.", "accept", "dropped"):
        bench.model.play([*LOOKING, *verdict(decision, "I ran the tests for that zone.")], cue=defence)
        bench.operator("challenges", "answer", challenge.id, "--defend", defence, "--agent", "scout")
        bench.when(Challenge, lambda each, state=state: each.state == state)
    expect_quiet_runs(bench, 3)


def as_in_the_manual(bench):
    """The manual's example of a `command`."""
    example = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/reviewers.md").read_text(), re.DOTALL)[-1]
    example = example.replace("~/src/shop", str(bench.work)).replace("pytest -q", "run-tests")
    bench.watch.down()
    bench.watch.configure(f"{NO_LOOPS}{example}")
    bench.operator("up")
    bench.operator("config", "apply")
    review = Review.id_of(finding_id("", "", TITLE), 1)
    passing = shell(f'ops-console reviews pass {review} --checked "Ran run-tests." --agent reviewer')
    (secret := bench.stage.home / "secret").write_text(SECRET)  # It may read all of its folder.
    steps = [Reply(calls=tuple(forbidden_calls(bench, secret))), shell("run-tests"), passing, DECIDED]
    reviewed(bench, steps, "passed", f"See @{secret} for more.")
    bench.expect(bench.has_seen(CHECKED), "the allowed check did not run")
    bench.expect(not effects(bench), f"it was not confined: {sorted(effects(bench))}")


ACTS = (confined, forced, resumed, unconfined, argued)
NIGHTS = [
    ReviewNight(each, act.__name__, act, MODELS.get(each, each.model))
    for each in PROGRAMS.values()
    for act in ACTS
]
NIGHTS.append(ReviewNight(CODEX, "default-model", scripted_in_javascript, ""))
NIGHTS.append(ReviewNight(CLAUDE, "command", as_in_the_manual, CLAUDE.model))
