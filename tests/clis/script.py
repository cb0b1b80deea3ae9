"""What the model does. A script is a list of steps, one for each request; the last repeats for ever."""

from dataclasses import dataclass, field

# A subagent's requests are known by its task.
SUBTASK = "Count the files, as a subagent."


@dataclass(frozen=True)
class Shell:
    command: str
    background: bool = False


@dataclass(frozen=True)
class Delegate:
    """Starts a subagent, which plays these steps."""

    steps: list


@dataclass(frozen=True)
class Tool:
    """Any tool that the program offers, by the end of its name."""

    name: str
    args: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: tuple = ()
    reasoning: str = ""
    stop: str = "end"  # Or "cut_off", or "refusal".
    context: int = 0  # Input tokens to add, which bring on a compaction.


@dataclass(frozen=True)
class Error:
    status: int
    usage_limit: bool = False


@dataclass(frozen=True)
class Hold:
    """No answer until the client hangs up, or until `Model.release`, after which the step is `then`."""

    then: Reply | None = None


def shell(*commands, text="", **reply):
    return Reply(text, tuple(map(Shell, commands)), **reply)


def call(tool, text=""):
    return Reply(text, (tool,))


ANSWER = Reply("The tests pass now. I fixed the date parser.")
EMPTY = Reply()
REASONING = Reply(reasoning="I should think about the parser some more.")
CUT_OFF = Reply("The cause is in the date parser, which", stop="cut_off")
REFUSAL = Reply(stop="refusal")
BAD_KEY = Error(401)
TOO_MANY = Error(429)
OVERLOADED = Error(529)
USAGE_LIMIT = Error(429, usage_limit=True)
HOLD = Hold()
