"""A run's private file, from which `runs retry` and `runs resume` start it again. It holds no secret."""

import json
import re
import shlex
import time
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ops_agents.atomic import write_atomically
from ops_agents.legs import joining
from ops_agents.output.folder import path_of
from ops_agents.wrapper.plan import Plan, ResumePoint
from ops_agents.wrapper.standard_input import StandardInput
from ops_bus import credentials
from ops_bus.config.table import CommandLine
from ops_bus.home import Home
from ops_bus.masking import mask, mask_id, without_escapes
from ops_bus.value import Value

_OF_A_SECRET = re.compile(
    r"PASS|SECRET|TOKEN|COOKIE|AUTH(?!OR_)|CRED|PRIVATE|API_?KEY|DSN|WEBHOOK", re.IGNORECASE
)
_NO_SECRET = re.compile(r".{0,5}|\d{1,6}|(?:~|/[\w.-]+)(?:/[\w.-]+)+")  # A switch, a number or a path.


class KeptPlan(Value):
    """A job's has only the `point`, since its config has the rest."""

    began_at: float = msgspec.field(default_factory=time.time)
    point: ResumePoint = ResumePoint()
    plan: Plan | None = None
    why_not: str = ""  # Why there is no `plan`.
    cwd: str = ""
    env: dict[str, str] = {}
    withheld: tuple[str, ...] = ()  # The variables that held secrets.
    input: str | None = ""  # The file that was its standard input. None: a pipe, with something in it.

    @classmethod
    def of(cls, plan: Plan) -> "KeptPlan":
        """With this process's folder and environment."""
        bare = cls()
        if _has_secret(plan.argv) or _has_secret(plan.check):
            return replace(bare, why_not="its command line holds a secret, so it was not kept")
        try:
            cwd = str(Path.cwd())
        except OSError:
            return replace(bare, why_not="its folder was gone")
        env = joining.detached()
        named = env.pop(credentials.VARIABLE, "")  # It lists secrets, and is none.
        withheld = tuple(name for name, value in env.items() if _may_be_secret(name, value))
        env = {name: value for name, value in env.items() if name not in withheld}
        env |= {credentials.VARIABLE: named} if named else {}
        return replace(bare, plan=plan, cwd=cwd, env=env, withheld=withheld)

    def why_not_again(self, *, resumes: bool) -> str:
        """Why its `plan` cannot be started, or nothing."""
        if self.plan is None:
            return self.why_not or "its command was not kept"
        if not Path(self.cwd).is_dir():
            return f"its folder, {self.cwd}, is gone"
        if self.input is None and not (resumes and self.point.session):
            return "its standard input came through a pipe, and was not kept"
        return ""


class PlanFile:
    """Keeps the file up to date. It lies beside the run's output, and ages out with that."""

    def __init__(self, home: Home, run: str, kept: KeptPlan | None, *, is_first: bool) -> None:
        self._home, self._run, self._kept = home, run, kept
        self._is_first = is_first  # Later starts get a copy of the input, from the sidecar.
        self._is_written = False

    def note(self, point: ResumePoint, given: StandardInput) -> None:
        if self._kept is None:
            return
        kept = replace(self._kept, point=point, input=given.source if self._is_first else self._kept.input)
        if kept != self._kept or not self._is_written:
            self._kept, self._is_written = kept, True
            with suppress(OSError):
                self._home.subfolder(self._home.output.name)
                write_atomically(_path_of(self._home, self._run), as_json(kept).encode())


def read_plan(home: Home, run: str) -> KeptPlan | None:
    with suppress(OSError, ValueError):
        return msgspec.convert(json.loads(_path_of(home, run).read_bytes()), KeptPlan)
    return None


def as_json(value: Value) -> str:
    """Unlike msgspec, json can write an argument that is not UTF-8."""
    return json.dumps(msgspec.to_builtins(value, enc_hook=float))


def _path_of(home: Home, run: str) -> Path:
    return path_of(home, mask_id(run, 200)).with_suffix(".plan")


def _may_be_secret(name: str, value: str) -> bool:
    """A wrong guess costs less here than in masking, so a name is enough."""
    is_plain = _NO_SECRET.fullmatch(value)
    return bool(_OF_A_SECRET.search(name) and not is_plain) or _has_secret(f"{name}={value}")


def _has_secret(command: CommandLine) -> bool:
    """Quoting hides some shapes, and others span two words."""
    texts = [command] if isinstance(command, str) else [*command, shlex.join(command)]
    return any(mask(text) != without_escapes(text) for text in texts)
