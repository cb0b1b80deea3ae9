"""Tells the provider's trouble from the agent's own, by the words of an error."""

import re

from ops_agents.replies.resets import reset_time
from ops_bus.recovery import Trouble

Found = tuple[Trouble, float | None]  # With a limit, when it resets.

_LONGEST = 2000
_ADDRESS = re.compile(r"\S+://\S+|\(\S+:\d+\)")
_LIMIT = re.compile(
    r"usage limit|rate.?limit|\b429\b|quota|resource.?(?:has been )?exhausted|too many requests"
    r"|hit your (?:[\w-]+ )?limit|(?:hour|weekly|session) limit reached",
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
    r"|api(?:timeout|connection)error|connection (?:dropped|to the api was lost)"
    r"|(?:^|error: )terminated\b",  # All that Node.js says of a response that breaks off.
}
# A plain command's "connection refused" is more likely about its own database.
_OF_A_MODEL = re.compile(
    r"anthropic|openai|litellm|genai|ModelHTTPError|API(?:Connection|Timeout|Status)Error|Error code: \d{3}"
    r"|(?:overloaded|rate_limit|authentication)_error|API Error: |RateLimitError|OverloadedError"
    r"|usage limit|hit your (?:[\w-]+ )?limit|run /login|Fix external API key|The model(?:'s reply| refused)",
    re.IGNORECASE,
)


def names_a_limit(error: str) -> bool:
    """Whether an error is a usage limit, for CLIs that give their errors only in words."""
    return bool(_LIMIT.search(error))


def trouble_in(error: str, said_at: float, *, is_of_a_model: bool = False) -> Found | None:
    """None if it is the agent's own. Unless the error `is_of_a_model`, its words must show that."""
    error = _ADDRESS.sub("", error[:_LONGEST])
    if not (is_of_a_model or _OF_A_MODEL.search(error)):
        return None
    if names_a_limit(error) and (until := reset_time(error, said_at)):
        return "limit", until
    named = (trouble for trouble, signs in _SIGNS.items() if re.search(signs, error, re.IGNORECASE))
    trouble = next(named, "outage" if names_a_limit(error) else None)
    return (trouble, None) if trouble else None
