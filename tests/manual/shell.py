"""One bash for a whole page, so that its variables and its folder last from block to block."""

import re
import shlex
import subprocess
from pathlib import Path

_COMPLAINT = re.compile(r"^(Error: |Traceback |.*: command not found$)", re.MULTILINE)

# A person types the next command after the service has recorded the last one. A busy machine may not.
_PATIENT = """
ops-console() {
  case "$2" in show | logs | search)
    for _ in {1..40}; do command ops-console "$@" 2> /dev/null && return; sleep 0.5; done
  esac
  command ops-console "$@"
}
"""


class Failed(Exception):
    pass


def _may_exit(line, status):
    """`report` exits with 1 while something needs the reader."""
    return line.endswith(f"# exits {status}") or (status == 1 and line.startswith("ops-console report"))


class Shell:
    def __init__(self, folder, cwd):
        self._script, self._output, self._failures = (folder / name for name in ("block", "output", "failed"))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._bash = subprocess.Popen(["bash"], cwd=cwd, text=True, bufsize=1, **pipes)
        self._bash.stdin.write(_PATIENT)

    def run(self, script):
        """What the script printed. Raises Failed if any of its commands does, unless the script says so."""
        self._failures.write_text("")
        note = f'echo "$? $LINENO" >> {shlex.quote(str(self._failures))}'
        self._script.write_text(f"trap {shlex.quote(note)} ERR; {script}\ntrap - ERR")
        source, output = shlex.quote(str(self._script)), shlex.quote(str(self._output))
        self._bash.stdin.write(f"source {source} < /dev/null &> {output}; echo $?\n")
        ended = self._bash.stdout.readline().strip()
        printed = self._output.read_text(errors="replace")
        self._output.unlink()  # A command in the background may write on.
        if ended != "0":
            raise Failed(f"the shell did not get to the end\n{printed}")
        for failure in self._failures.read_text().splitlines():
            status, number = map(int, failure.split())
            line = script.splitlines()[number - 1]
            if not _may_exit(line, status):
                raise Failed(f"exit status {status} from: {line}\n{printed}")
        if _COMPLAINT.search(printed) and not re.search(r"\|\||# exits |runs logs", script):  # In a pipe.
            raise Failed(f"it printed an error\n{printed}")
        return printed

    def path(self, name):
        return Path(name).expanduser() if name.startswith("~") else Path(self.run("pwd").strip(), name)
