"""Records the bare programs for `make test`: `python -m tests.clis.record [PATTERN]`."""

import json
import os
import re
import shutil
import sqlite3
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from signal import SIGINT, SIGKILL, SIGTERM
from typing import NamedTuple

from tests.clis import sandbox, script
from tests.clis.programs import CLAUDE, CODEX, GEMINI, PROGRAMS
from tests.clis.script import ANSWER, EMPTY, FIX, HEALTHY, HOLD, LOOK
from tests.clis.scrubbing import Scrubber
from tests.clis.stage import PATIENCE, Stage
from tests.support.processes import eventually
from tests.support.recordings import RECORDINGS

_SESSIONS_TABLE = re.compile(r"(CREATE TABLE|INSERT INTO) \W(session|message|part)\W")


class Take(NamedTuple):
    steps: list
    options: dict = {}
    signal: int = 0  # Sent to the process group, once the model holds a request.
    resumed: bool = False
    resumed_with: tuple = ()  # Further options.


def takes(program):
    common = {
        "healthy": Take(HEALTHY),
        "healthy-text": Take(HEALTHY, {"output": "text"}),
        "default-model": Take(HEALTHY, {"model": ""}),
        "subagent": Take([*program.subagent(), ANSWER]),
        "compaction": Take([*program.compaction(), FIX, ANSWER]),
        "resume": Take(script.TWO_PROMPTS, resumed=True),
        "empty": Take([EMPTY]),
        "one-empty": Take([LOOK, EMPTY, ANSWER]),
        "call-then-empty": Take([LOOK, EMPTY]),
        "reasoning-only": Take([script.REASONING]),
        "cut-off": Take([LOOK, script.CUT_OFF]),
        "refusal": Take([LOOK, script.REFUSAL]),
        "bad-key": Take([LOOK, script.BAD_KEY]),
        "too-many-requests": Take([LOOK, script.TOO_MANY]),
        "overloaded": Take([LOOK, script.OVERLOADED]),
        "usage-limit": Take([LOOK, script.USAGE_LIMIT]),
        "one-429": Take([LOOK, script.TOO_MANY, ANSWER]),
        "loop": Take(script.LOOP),
        "denied": Take(script.DENIED, {"allowed": False}),
        "sigint": Take([LOOK, HOLD], signal=SIGINT),
        "sigterm": Take([LOOK, HOLD], signal=SIGTERM),
        "sigkill": Take([LOOK, HOLD], signal=SIGKILL),
    }
    as_json = {"healthy-json": Take(HEALTHY, {"output": "json"})}
    own = {
        CLAUDE: as_json
        | {
            "background": Take(script.SHORT_BUILD),
            "background-subagent": Take(script.ENDLESS_SUBAGENT),
            "denied-asking": Take(script.DENIED, CLAUDE.asking),
            "schema": Take(script.STRUCTURED, CLAUDE.with_schema),
            "own-spend-limit": Take([*script.WORK, ANSWER], CLAUDE.with_cents),
            "fork": Take(script.TWO_PROMPTS, resumed=True, resumed_with=("--fork-session",)),
        },
        CODEX: {
            "background": Take(script.ENDLESS_BUILD),
            "background-default-model": Take(script.ENDLESS_BUILD, {"model": ""}),
            "denied-default-model": Take(script.DENIED, {"model": "", "allowed": False}),
        },
        GEMINI: as_json | {"background": Take(script.ENDLESS_BUILD)},
    }
    return common | own.get(program, {})


def record(program, name, take):
    with tempfile.TemporaryDirectory(prefix="take-") as folder:
        with Stage(program, take.steps, Path(folder)) as stage:
            stage.log_hooks()
            process = stage.start(stage.command(**take.options))
            if take.signal:
                eventually(stage.model.is_holding, PATIENCE)
                os.killpg(process.pid, take.signal)
            process.wait(PATIENCE)
            if take.resumed:
                stage.start(
                    stage.command("Commit it.", resume=stage.session(), extra=take.resumed_with)
                ).wait(PATIENCE)
        save(stage, RECORDINGS / program.name / name)
    print(f"{program.name}/{name}", flush=True)


def save(stage, target):
    scrubber = Scrubber(stage, keeps_routine=target.name == "healthy")
    executions = [{"argv": each.args, "status": each.returncode} for each in stage.executions]
    (stage.folder / "executions.json").write_text(json.dumps(executions))
    patterns = ("std*", "hooks.jsonl", "truth.json", "executions.json")
    files = {path.name: path for pattern in patterns for path in stage.folder.glob(pattern)}
    folder = stage.home / stage.program.transcripts
    for path in [*folder.rglob("*.json*"), *map(dumped, folder.glob("*.db"))]:
        files[f"transcripts/{path.relative_to(folder)}"] = path
    shutil.rmtree(target, ignore_errors=True)
    for name, path in files.items():
        copy = target / scrubber.text(name)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(scrubber.file(path.read_text()))


def dumped(database):
    """The tables of OpenCode's sessions, as SQL."""
    with closing(sqlite3.connect(database)) as connection:
        lines = [line for line in connection.iterdump() if _SESSIONS_TABLE.match(line)]
    dump = database.with_suffix(".sql")
    dump.write_text("\n".join(lines) + "\n")
    return dump


def main(only=""):
    sandbox.enter()
    with ThreadPoolExecutor(4) as pool:
        jobs = [
            pool.submit(record, program, name, take)
            for program in PROGRAMS.values()
            for name, take in takes(program).items()
            if re.search(only, f"{program.name}/{name}")
        ]
    for job in jobs:
        job.result()


if __name__ == "__main__":
    main(*sys.argv[1:])
