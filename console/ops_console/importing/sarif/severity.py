"""How grave a result is. Only a security rating goes above medium, so that no nit outranks an outage."""

from ops_bus.events.findings import Severity
from ops_console.importing.sarif.shape import Level, Properties

# In preview mode ruff names its rules in words. Old versions give a syntax error E999, or no rule.
RUFF_UNPARSED = frozenset({"invalid-syntax", "syntax-error", "E999", ""})
_RUFF_UNDEFINED = frozenset({"F821", "F822", "F823", "undefined-name", "undefined-export", "undefined-local"})

_SCORES: dict[float, Severity] = {9: "critical", 7: "high", 4: "medium", 0: "low"}
_BANDIT: dict[str, Severity] = {"HIGH": "high", "MEDIUM": "medium", "LOW": "low"}


def severity_of(tool: str, rule: str, level: Level, *properties: Properties | None) -> Severity:
    """`properties` are the result's and then its rule's."""
    for each in properties:
        if each and (rated := _rating(each)):
            return rated
    if tool == "ruff":  # It calls an unused import an error too.
        return "medium" if rule in RUFF_UNPARSED or rule in _RUFF_UNDEFINED else "low"
    return "medium" if level == "error" else "low"


def _rating(properties: Properties) -> Severity | None:
    try:
        score = float(properties.security_severity)
    except (TypeError, ValueError, OverflowError):
        return _BANDIT.get(properties.issue_severity) if isinstance(properties.issue_severity, str) else None
    return next((severity for least, severity in _SCORES.items() if least <= score <= 10), None)
