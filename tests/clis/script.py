"""What the model does. A script is a list of steps, one for each request; the last repeats for ever."""

from dataclasses import dataclass, field

# A subagent's requests are known by its task.
SUBTASK = "Count the files, as a subagent."


@dataclass(frozen=True)
class Shell:
    command: str
    background: bool = False
    needs_leave: bool = False  # Codex asks for permission only if the model says so.


@dataclass(frozen=True)
class Delegate:
    """Starts a subagent, which plays these steps."""

    steps: list
    background: bool = False


@dataclass(frozen=True)
class Tool:
    """Any tool that the program offers, by the end of its name."""

    name: str
    args: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Forced:
    """A call by its whole name, whether or not the program offers that tool."""

    name: str
    args: dict | str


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
    retry_after: float = 0.1  # Seconds. Only Anthropic's API says it.
    resets_at: int = 0  # Of a usage limit that states it to the second.


@dataclass(frozen=True)
class Limit:
    """A usage limit, which refuses every request for so long after the first."""

    seconds: int


@dataclass(frozen=True)
class Cut:
    """Closes the connection, with no response or half-way through this reply."""

    reply: Reply | None = None


@dataclass(frozen=True)
class Spell:
    """Repeats a step however often the program tries by itself, until the wrapper has resumed the session."""

    step: "Error | Cut | Hold"


@dataclass(frozen=True)
class Hold:
    """Plays `then` after some seconds, unless the client hangs up first. By default it never answers."""

    then: Reply | None = None
    seconds: float | None = None


def shell(*commands, text="", **reply):
    return Reply(text, tuple(map(Shell, commands)), **reply)


def call(tool, text=""):
    return Reply(text, (tool,))


ANSWER = Reply("The tests pass now. I fixed the date parser.")
EMPTY = Reply()
REASONING = Reply(reasoning="I should think about the parser some more.")
ANNOUNCEMENT = Reply("Now I will fix the date parser:")
CUT_OFF = Reply("The cause is in the date parser, which", stop="cut_off")
REFUSAL = Reply(stop="refusal")
BAD_KEY = Error(401)
TOO_MANY = Error(429)
SERVER_ERROR = Error(500)
OVERLOADED = Error(529)
USAGE_LIMIT = Error(429, usage_limit=True)
HOLD = Hold()

LOOK = shell("echo 3 tests fail", text="I will run the tests.")
FIX = shell("echo fixed", "echo 0 tests fail", reasoning="The parser is at fault.")
FAILING_CALL = shell("ls missing")
STUCK = shell("touch began; sleep 600", text="I will build it.")
WRITE = call(Shell("touch fixed", needs_leave=True))
BUILDING = Reply("The build is running.")

HEALTHY = [LOOK, FIX, ANSWER]
TWO_PROMPTS = [LOOK, ANSWER, shell("echo committed"), Reply("It is committed.")]
LOOP = [*[FAILING_CALL] * 8, ANSWER]
DENIED = [WRITE, Reply("I was not allowed to write the fix.")]
SHORT_BUILD = [call(Shell("sleep 5", background=True)), BUILDING, ANSWER]
ENDLESS_BUILD = [call(Shell("sleep 600", background=True)), BUILDING]
ENDLESS_SUBAGENT = [call(Delegate([HOLD], background=True)), BUILDING]

_PARTS = "parser lexer cache router mailer search export login billing upload locale queue theme feed sitemap"
WORK = [shell(f"echo the {part} is sound") for part in _PARTS.split()]


def slowly(steps, seconds):
    return [Hold(step, seconds) for step in steps]


STRUCTURED = [LOOK, call(Tool("StructuredOutput", {"ok": True})), EMPTY]
