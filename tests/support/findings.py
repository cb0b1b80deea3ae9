"""Short ways to raise findings on a Timeline, to decide on them, and to see where they stand."""

from ops_bus.events.findings import FindingDecided, FindingRaised
from ops_bus.events.runs import LegEnded, LegStarted
from ops_bus.ids import finding_id
from ops_console.queries.needs import needs_you
from ops_console.rules.findings.rows import Finding

AT_ONCE = '[findings]\nfile_when = "at-once"\n'


def id_of(key):
    return finding_id("", key, "")


def said(key, severity="medium", **fields):
    return FindingRaised(**{"title": f"Trouble with {key}", "key": key, "severity": severity, **fields})


def found(night, key, severity="medium", agent="scout", **fields):
    assert night.agent(agent, said(key, severity, **fields)) is None


def decide(night, key, decision, **fields):
    return night.operator(FindingDecided(finding=id_of(key), decision=decision, **fields))


def finding(night, key):
    return night.get(Finding, id_of(key))


def keys(night, state):
    return "".join(sorted(each.key for each in night.rows(Finding, state=state)))


def run(night, name, *events, agent="scout", outcome="done", scope=""):
    """A whole run, in one batch."""
    assert (
        night.agent(agent, LegStarted(run=name, scope=scope), *events, LegEnded(run=name, outcome=outcome))
        is None
    )


def needs(night):
    return needs_you(night.commit())
