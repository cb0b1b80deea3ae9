"""Plays `claude -p` with hooks attached: it prints a JSON stream, writes a transcript and runs `$HOOK`.

It calls a tool and falls silent. Resumed, it answers. Each answer of the hook goes to `$PLAY/answers`.
"""

import json
import os
import sys
from pathlib import Path

from tests.support.sessions import fire
from tests.support.transcripts import ClaudeFile, text, thinking, tool_use

SESSION = "streamed"
PLAY = Path(os.environ["PLAY"])
file = ClaudeFile(PLAY / f"{SESSION}.jsonl", SESSION)


def hook(event, **fields):
    done = fire(os.environ["HOOK"], event, session_id=SESSION, transcript_path=str(file.path), **fields)
    with (PLAY / "answers").open("a") as answers:
        answers.write(done.stdout)


def stream(type, **fields):
    print(json.dumps({"type": type, "session_id": SESSION, **fields}), flush=True)


def stream_last_line():
    record = json.loads(file.path.read_text().splitlines()[-1])
    stream(record["type"], message=record["message"])


def reply(number, block):
    file.reply(f"msg_01XFDUDYJgAACzvn{number}", block, uuid=f"reply-{number}")
    stream_last_line()


is_resumed = "--resume" in sys.argv
hook("SessionStart", source="resume" if is_resumed else "startup")
stream("system", subtype="init")
hook("UserPromptSubmit")
file.user()
if is_resumed:
    reply(3, text("Done."))
else:
    reply(1, tool_use("a", command="make"))
    hook("PreToolUse", tool_name="Bash")
    hook("PostToolUse", tool_name="Bash", tool_input={"command": "make"}, tool_response="ok")
    file.result("a")
    stream_last_line()
    hook("PreCompact", trigger="auto")
    stream("system", subtype="compact_boundary")
    reply(2, thinking())
answer = "Done." if is_resumed else ""
hook("Stop", last_assistant_message=answer)
stream("result", subtype="success", result=answer, stop_reason="end_turn")
hook("SessionEnd", reason="other")
