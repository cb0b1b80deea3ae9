"""Holds what the watch recorded of a night against the table, and against the model server's truth."""

from tests.clis.apis import Tokens
from tests.clis.gaps import GAPS
from tests.clis.night import IMPORTED
from tests.clis.prices import cost
from tests.clis.script import Cut

TOLERANCE = 0.01


def faults(shift, all_runs, all_incidents):
    night = shift.night
    runs = sorted(filter(shift.owns, all_runs), key=lambda run: run["started_at"])
    yield from shift.faults
    if len(runs) != night.runs:
        yield f"{len(runs)} runs, not {night.runs}"
    for run in runs:
        if run["state"] != (state := (run is runs[0] and night.first) or night.state):
            yield f"{run['state']}, not {state}: {run['reason']}"
    ids = {run["id"] for run in runs}
    incidents = [each for each in all_incidents if each["run"] in ids or each["agent"] == night.agent]
    kinds = {each["kind"] for each in incidents} - ({"spend"} if night.spend_limit else set())
    if kinds != night.incidents:
        yield f"incidents {sorted(kinds)}, not {sorted(night.incidents)}"
    if night.way == IMPORTED and any(each["state"] != "history" for each in incidents):
        yield "an import raised an alert"
    if runs and (night.terms or night.resumes):
        yield from _of_tries(night, runs[-1], incidents)
    if runs:
        yield from _miscounts(shift, runs)


def gaps(shift):
    """Each gap of this night, with its replies."""
    possible = [gap for gap in GAPS if gap.program is shift.night.program and gap.applies(shift)]
    found = [(gap, gap.replies(shift.model.replies())) for gap in possible]
    return [(gap, replies) for gap, replies in found if replies]


def _of_tries(night, run, incidents):
    if (setbacks := tuple(each["trouble"] for each in run["setbacks"])) != night.setbacks:
        yield f"setbacks {[(e['trouble'], e['cause']) for e in run['setbacks']]}, not {list(night.setbacks)}"
    if run["legs"] != (legs := 1 + len(setbacks) + night.resumes):
        yield f"{run['legs']} legs, not {legs}"
    check = night.state == "done" and night.terms.get("check")
    if run["verified_by"] != (f"check: {check}" if check else None):
        yield f"verified by {run['verified_by']}"
    if night.gave_up not in (gave_up := run["gave_up"] or "") or (gave_up and night.state == "done"):
        yield f"gave up for {gave_up!r}, not {night.gave_up!r}"
    if night.state == "done" and (left := [each["kind"] for each in incidents if each["state"] == "open"]):
        yield f"it is done, but {left} still needs you"
    if len(incidents) > len({each["kind"] for each in incidents}):
        yield f"told more than once: {[each['kind'] for each in incidents]}"


def _miscounts(shift, runs):
    night, replies = shift.night, shift.model.replies()
    unseen = [reply for _, each in gaps(shift) for reply in each]
    unpaid = [reply for gap, each in gaps(shift) if not gap.in_totals(night) for reply in each]
    if night.interrupted:
        dearest = max(replies, key=lambda reply: reply.tokens)
        unseen, unpaid = [*unseen, dearest], [*unpaid, dearest]

    def compare(name, recorded, measure, missing, extra=0):
        most = sum(map(measure, replies)) + extra
        least = sum(measure(reply) for reply in replies if reply not in missing)
        if recorded is None or not least * (1 - TOLERANCE) <= recorded <= most * (1 + TOLERANCE):
            yield f"{name} {recorded}, not {most:g}" + (f" (at least {least:g})" if least < most else "")

    def price(reply):
        return cost(night.program.api, reply.model, reply.tokens)

    # A program may keep what it got of a reply that broke off.
    halves = sum(isinstance(each.step, Cut) and bool(each.step.reply) for each in shift.model.requests)
    turns = sum(run["turns"] for run in runs)
    yield from compare("turns", turns, lambda r: r.thread != "side", unseen, halves)
    for sort in Tokens._fields:
        recorded = sum(run["tokens"][sort] for run in runs)
        yield from compare(f"{sort} tokens", recorded, lambda r, sort=sort: getattr(r.tokens, sort), unpaid)
    if None not in map(price, replies) and any(reply not in unpaid for reply in replies):
        costs = [run["cost_usd"] for run in runs]
        yield from compare("cost", None if None in costs else sum(costs), price, unpaid)
    if (compactions := sum(run["compactions"] for run in runs)) != night.compactions:
        yield f"{compactions} compactions, not {night.compactions}"
