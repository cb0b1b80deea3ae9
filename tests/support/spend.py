"""Reports of usage, for the tests of spend and of its limits."""

from ops_bus.events.runs import UsageReported
from ops_bus.events.turns import Tokens, Usage
from ops_console.rules.spend import Spend


def usage(usd, output=10, message=""):
    return Usage(tokens=Tokens(input=100, output=output), cost_usd=usd, message=message)


def spend(timeline, usd, run="r", leg=1, **details):
    assert timeline.agent("scout", UsageReported(run=run, leg=leg, usage=usage(usd, **details))) is None


def totals(timeline, period):
    return [each.amount.usd for each in timeline.rows(Spend, state=period)]


def said(usd, output=10, message="", session="s"):
    return Usage(tokens=Tokens(output=output), cost_usd=usd, message=message, session=session)


def total(usd, output, session="s"):
    return Usage(tokens=Tokens(output=output), cost_usd=usd, session=session, is_total=True)


def report(timeline, *usages):
    assert timeline.agent("scout", *(UsageReported(run="r", usage=each) for each in usages)) is None
