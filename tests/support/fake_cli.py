"""Plays an agent CLI. Each execution notes its arguments and prints the next act of `$PLAY/acts.json`.

In an act, a mapping is printed as JSON, a number is the exit status, and "hang" waits for a signal.
"""

import json
import os
import signal
import sys

signal.signal(signal.SIGINT, signal.SIG_DFL)
play = os.environ["PLAY"]
with open(f"{play}/calls.jsonl", "a+") as calls:  # noqa: PTH123  (it starts many times, so it imports little)
    calls.seek(0)
    earlier = len(calls.readlines())
    print(json.dumps(sys.argv[1:]), file=calls)
with open(f"{play}/acts.json") as acts:  # noqa: PTH123
    for line in json.load(acts)[earlier]:
        if isinstance(line, int):
            sys.exit(line)
        if line == "hang":
            signal.pause()
        print(line if isinstance(line, str) else json.dumps(line), flush=True)
