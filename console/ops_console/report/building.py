"""Builds the report of a night or a period. It reads only that time's rows, by index."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ops_bus.formatting import DAY
from ops_bus.home import Home
from ops_console.queries.challenges import review_state
from ops_console.queries.findings import news_since
from ops_console.queries.incidents import repeated_runs
from ops_console.queries.needs import Need, needs_you, of_the_config, of_the_watch
from ops_console.queries.nights import NightSpan, runs_in, span_of_history, span_tonight, total_spent
from ops_console.queries.spend import amount_view, costs, costs_of
from ops_console.queries.views import fields
from ops_console.queries.watch import config_trouble, watch_state, watched_share
from ops_console.report.blind_spots import blind_spots, hooks_that_are_off
from ops_console.report.failures import failures_among
from ops_console.report.model import (
    ChallengeLine,
    Cost,
    Failure,
    FindingLine,
    History,
    NudgeLine,
    RepeatLine,
    Report,
    Spending,
)
from ops_console.report.tries import recovered_among, unfinished_among
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.findings.groups import size_of
from ops_console.rules.findings.ranking import in_turn
from ops_console.rules.findings.rows import QUEUED, Finding
from ops_console.rules.incidents import Incident
from ops_console.rules.notify.rows import Delivery, Parcel
from ops_console.rules.runs.orders import Nudge
from ops_console.rules.runs.rows import Run
from ops_console.rules.spend import Amount
from ops_console.store.record import Record


def build_report(
    record: Record,
    span: NightSpan,
    now: float,
    why_unknown: str = "",
    *,
    is_period: bool = False,
    home: Home | None = None,
) -> Report:
    """With a `home`, it also tells what is wrong with this host's config file and hooks."""
    with record.snapshot():
        runs, tonight = runs_in(record, span), span_tonight(record, now)
        since, until = span.began_at, span.ends_at
        watch = watch_state(record)
        filed = list(_filed(record, span))
        is_past = now >= until
        filed_tonight = list(_filed(record, tonight)) if is_past else []
        of_config = of_the_config(config_trouble(home, record), now) if home else []
        needs = [*of_the_watch(why_unknown, now), *of_config, *needs_you(record, now)]
        of_hooks = hooks_that_are_off() if home and until >= tonight.began_at else []
        failures = failures_among(record, runs, needs)
        is_last_night = is_past and until >= tonight.began_at
        since_then = _besides(runs_in(record, tonight), runs) if is_last_night else []
        nudges = list(record.rows(Nudge, since=since, until=until))
        queue = in_turn(record, record.rows(Finding, state=QUEUED))
        named = [line.id for line in (*filed, *filed_tonight)] + [
            e.id for e in queue if e.state == "admitted"
        ]
        news = news_since(record, since, named)
        return Report(
            night=span.date,
            is_period=is_period,
            timezone=record.policy().night.zone.key,
            began_at=since,
            ends_at=until,
            made_at=now,
            finished=now >= until,
            watched=max(0.0, round(watched_share(record, span, now), 4)),
            first_watched_at=watch.at if watch and since <= watch.at < until else None,
            needs_you=needs,
            failures=failures,
            failures_since=_unannounced(record, since_then, needs),
            history=None if runs or until < tonight.began_at else _history(record, span),
            recovered=recovered_among(record, runs),
            unfinished=unfinished_among(record, runs),
            repeating=[
                RepeatLine(**fields(each, "id agent reason state"))
                for each in repeated_runs(record)
                if each.state != "open" and each.at < until
            ],
            silenced=_silenced(record, span, failures),
            cap=span.nights[-1].cap if span.nights else record.policy().findings.cap,
            filed=filed,
            filed_tonight=filed_tonight,
            admitted=[_line(record, each, since) for each in queue if each.state == "admitted"],
            waiting=[_line(record, each, since) for each in queue if each.state != "admitted"],
            new=[
                _line(record, each, since)
                for each in news
                if now < until + DAY or not each.change_since(until)
            ],
            runs=_counts(run.state for run in runs),
            runs_by_agent={agent: _counts(run.state for run in own) for agent, own in _by_agent(runs)},
            incidents=_counts(each.kind for each in record.rows(Incident, since=since, until=until)),
            nudges=_counts(each.state for each in nudges),
            nudge_answers=[NudgeLine(**fields(each, "agent run answer")) for each in nudges if each.answer],
            challenges=_challenges(record, span),
            spend=_spending(record, span, runs, is_period),
            blind_spots=[*of_hooks, *blind_spots(record, span, now, runs, is_period)],
        )


def _besides(runs: Iterable[Run], others: Iterable[Run]) -> list[Run]:
    ids = {run.id for run in others}
    return [run for run in runs if run.id not in ids]


def _unannounced(record: Record, runs: Iterable[Run], needs: Sequence[Need]) -> list[Failure]:
    failures = failures_among(record, runs, needs)
    return [each for each in failures if not (each.needs or each.is_settled)]


def _history(record: Record, span: NightSpan) -> History | None:
    if (last := span_of_history(record)) is None or last.began_at >= span.began_at:
        return None
    runs = runs_in(record, last)
    return History(night=last.date, runs=len(runs), failures=failures_among(record, runs))


def _silenced(record: Record, span: NightSpan, failures: Sequence[Failure]) -> int:
    told = {incident for failure in failures for incident in failure.incidents}
    return sum(each.id not in told for each in record.rows(Incident, state="silenced", until=span.ends_at))


def _filed(record: Record, span: NightSpan) -> Iterator[FindingLine]:
    """Goes by what was sent, since a finding that reopens forgets the night of its earlier filing."""
    for parcel in (each for night in span.nights for each in record.rows(Parcel, parent=night.id)):
        if parcel.at >= span.began_at and (finding := record.get(Finding, parcel.about)):
            ids = (Delivery.id_of(parcel.id, name) for name in parcel.destinations)
            yield _line(
                record, finding, span.began_at, [each for one in ids if (each := record.get(Delivery, one))]
            )


def _line(record: Record, finding: Finding, since: float, deliveries: Sequence[Delivery] = ()) -> FindingLine:
    return FindingLine(
        **fields(finding, "id title severity state agent sightings nights_waited over_cap"),
        last_seen_at=finding.seen_at,
        worse_than=finding.worse_than if finding.change_since(since) == "worse" else None,
        group_size=size_of(record, finding),
        review=review_state(record, finding.id, finding.revision),
        url=next((each.url for each in deliveries if each.url), ""),
        delivery="; ".join(map(_progress, deliveries)),
    )


def _progress(delivery: Delivery) -> str:
    if delivery.state == "failing":
        return f"{delivery.destination} is failing: {delivery.reason}"
    if delivery.state == "pending":
        return f"on its way to {delivery.destination}"
    return delivery.url or delivery.reason


def _challenges(record: Record, span: NightSpan) -> list[ChallengeLine]:
    unsettled = (each for each in record.open(Challenge) if each.at < span.began_at)
    return [
        ChallengeLine(**fields(each, "id title by author state"), question=each.thread[0].text)
        for each in (*unsettled, *record.rows(Challenge, since=span.began_at, until=span.ends_at))
    ]


def _spending(record: Record, span: NightSpan, runs: Sequence[Run], is_period: bool) -> Spending:
    """Live spend counts in the night in which it was reported, and an imported run's where it began.

    A period may begin in mid-night, so it counts the runs that began in it.
    """
    if is_period:
        total, by_agent, by_model = costs(record, span.began_at, span.ends_at)
    else:
        _, by_agent, by_model = costs_of(record, {run.id: run.agent for run in runs})
        imported = (run.id for run in runs if run.imported and run.at >= span.began_at)
        live = total_spent(record, "night", (night.id for night in span.nights))
        total = live + total_spent(record, "run", imported)
    return Spending(
        **amount_view(total),
        by_agent={name: amount.cost_usd for name, amount in sorted(by_agent.items())},
        by_model={name: amount.cost_usd for name, amount in by_model.items()},
        agents=_costs(by_agent),
        models=_costs(by_model),
    )


def _costs(amounts: Mapping[str, Amount]) -> list[Cost]:
    return [Cost(name=name, **amount_view(amount)) for name, amount in amounts.items()]


def _by_agent(runs: Sequence[Run]) -> list[tuple[str, list[Run]]]:
    groups = defaultdict(list)
    for run in runs:
        groups[run.agent].append(run)
    return sorted(groups.items())


def _counts(values: Iterable[str]) -> dict[str, int]:
    return dict(Counter(values).most_common())
