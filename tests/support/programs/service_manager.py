"""Stands in for systemctl, loginctl and launchctl. It really starts and stops the service.

Its state is the files in the folder `MANAGER`. The file `refused` holds a word, and a call with it fails.
"""

import os
import plistlib
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil

STATE = Path(os.environ["MANAGER"])
words = sys.argv[1:]


def pid():
    try:
        process = psutil.Process(int((STATE / "pid").read_text()))
        return 0 if process.status() == psutil.STATUS_ZOMBIE else process.pid
    except (OSError, psutil.Error):
        return 0


def start(command, environment):
    silent = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    process = subprocess.Popen(command, env=environment, start_new_session=True, **silent)
    (STATE / "pid").write_text(str(process.pid))


def start_unit(name):
    settings = [line.partition("=") for line in (STATE / "systemd/user" / name).read_text().splitlines()]
    pairs = [shlex.split(value)[0] for key, _, value in settings if key == "Environment"]
    pairs += shlex.split((STATE / name).with_suffix(".env").read_text())
    (command,) = [shlex.split(value) for key, _, value in settings if key == "ExecStart"]
    start(command, dict(pair.split("=", 1) for pair in pairs))


with (STATE / "calls").open("a") as calls:
    print(*words, file=calls)
if (STATE / "refused").exists() and (STATE / "refused").read_text() in words:
    sys.exit("Access denied")
if "start" in words:
    start_unit(words[-1])
elif "bootstrap" in words:
    agent = plistlib.loads(Path(words[-1]).read_bytes())
    start(agent["ProgramArguments"], agent["EnvironmentVariables"])
elif "show" in words or "kickstart" in words:
    print(f"MainPID={pid()}")
elif "print" in words:
    sys.exit(0 if pid() else 113)
elif {"stop", "bootout"} & set(words) and (running := pid()):
    os.kill(running, signal.SIGTERM)
    while pid():
        time.sleep(0.02)
