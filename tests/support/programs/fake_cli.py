"""Replays an agent CLI. Each execution notes its arguments and plays the next act of `$PLAY/acts.json`.

In an act, a mapping is printed as JSON, a pair adds text to a file, with its times made the present, a
whole number is the exit status, a fraction is a pause, and "hang" waits for a signal.
"""

# It starts many times, so it imports little.
# ruff: noqa: PTH103, PTH120, PTH123

import json
import os
import re
import signal
import sys
import time
from datetime import UTC, datetime

signal.signal(signal.SIGINT, signal.SIG_DFL)
play = os.environ["PLAY"]
with open(f"{play}/calls.jsonl", "a+") as calls:
    calls.seek(0)
    earlier = len(calls.readlines())
    print(json.dumps(sys.argv[1:]), file=calls)
with open(f"{play}/acts.json") as acts:
    for step in json.load(acts)[earlier]:
        match step:
            case int():
                sys.exit(step)
            case float():
                time.sleep(step)
            case "hang":
                signal.pause()
            case [path, text]:
                os.makedirs(os.path.dirname(path), exist_ok=True)
                with open(path, "a") as file:
                    file.write(re.sub(r"\d{4}-\d\d-\d\dT[\d:.]+Z", datetime.now(UTC).isoformat(), text))
            case _:
                print(step if isinstance(step, str) else json.dumps(step), flush=True)
