"""Tells the provider's trouble from the agent's own, by the words of an error."""

import re

from ops_agents.replies.resets import reset_time
from ops_bus.recovery import Trouble

Found = tuple[Trouble, float | None]  # With a limit, when it resets.

_LONGEST = 2000
_ADDRESS = re.compile(r"\S+://\S+|\(\S+:\d+\)")
_OWN_LIMIT = r"hit your (?:[\w-]+ )?limit|out of extra usage|(?:hour|weekly|session|opus|usage) limit reached"
_LIMIT = re.compile(
    r"usage limit|rate.?limit|\b429\b|quota|resource.?(?:has been )?exhausted|too many requests"
    rf"|{_OWN_LIMIT}",
    re.IGNORECASE,
)
_STATUS = r"(?:^|error|status|code|http)\W{{1,3}}(?:{})\b"
_SIGNS: dict[Trouble, str] = {
    "key": _STATUS.format("40[123]") + r"|unauthori[sz]ed|authentication.?(?:error|failed)|run /login"
    r"|(?:invalid|incorrect|missing) (?:x-)?api.key|api key (?:not valid|expired)|not logged in"
    r"|token (?:has |was )?(?:expired|been revoked)|credit balance is too low|insufficient_quota",
    "refusal": r"content.?filter|can.t help with this|usage polic|the model refused",
    "outage": _STATUS.format(r"5\d\d|408") + r"|overloaded|high demand|at capacity|internal server error"
    r"|service unavailable|bad gateway|gateway time|connection ?(?:error|refused|reset|closed|failed)"
    r"|(?:unable to|cannot) connect|\be(?:conn[a-z]+|timedout|notfound|ai_again|netunreach)\b|fetch failed"
    r"|socket hang up|socket connection was closed|stream disconnected|error sending request|timed out"
    r"|api(?:timeout|connection)error|connection (?:dropped|to the api was lost)|malformed response"
    r"|(?:^|error: )terminated\b",  # All that Node.js says of a response that breaks off.
}
# Words that only an agent CLI prints, so that they count even if a script goes on to print more.
_OF_A_CLI = re.compile(
    rf"(?:error: )?(?:(?:you\S+ |claude (?:ai )?|\d+-)?(?:{_OWN_LIMIT})|credit balance is too low"
    r"|\[?API Error: |\w+QuotaError: |[^:]*(?:run /login|Fix external API key))",
    re.IGNORECASE,
)
# A plain command's "connection refused" is more likely about its own database. A vendor's name in a path or
# a test says nothing.
_OF_AN_SDK = re.compile(
    r"\b(?:anthropic|openai|litellm|genai|api_core)\.[\w.]*[A-Z]\w+:|ModelHTTPError|Error code: \d{3}"
    r"|API(?:Connection|Timeout|Status)Error|(?:RateLimit|Overloaded)Error|API Error: |[Uu]sage limit"
    r"|\b(?:overloaded|rate_limit|authentication)_error\b|\d{3} (?:RESOURCE_EXHAUSTED|UNAVAILABLE|INTERNAL)\."
    r"|api\.(?:anthropic|openai)\.com|generativelanguage\.|openrouter\.ai|The model(?:'s reply| refused)"
)
_OF_A_TEST = re.compile(r"FAILED |AssertionError|not ok ")
_LAST_LINES = 30


def names_a_limit(error: str) -> bool:
    """Whether an error is a usage limit, for CLIs that give their errors only in words."""
    return bool(_LIMIT.search(error))


def trouble_in(error: str, said_at: float, *, is_of_a_model: bool = False) -> Found | None:
    """None if it is the agent's own. Unless the error `is_of_a_model`, its words must show that."""
    error = error[:_LONGEST]
    is_named = (_OF_A_CLI.match(error) or _OF_AN_SDK.search(error)) and not _OF_A_TEST.match(error)
    if not (is_of_a_model or is_named):
        return None
    error = _ADDRESS.sub("", error)
    if names_a_limit(error) and (until := reset_time(error, said_at)):
        return "limit", until
    named = (trouble for trouble, signs in _SIGNS.items() if re.search(signs, error, re.IGNORECASE))
    trouble = next(named, "outage" if names_a_limit(error) else None)
    return (trouble, None) if trouble else None


def trouble_printed(output: str, said_at: float) -> Found | None:
    """What an agent CLI that left no other record has said, near the end of a command's output."""
    lines = (line[:_LONGEST] for line in reversed(output.splitlines()[-_LAST_LINES:]))
    return next(filter(None, (trouble_in(line, said_at) for line in lines if _OF_A_CLI.match(line))), None)
