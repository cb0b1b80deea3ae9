"""Who is next for a slot: the gravest first; within a severity, agents in turn; then the oldest."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from math import inf

from ops_console.kernel import Row, World
from ops_console.kernel.memory import Archive
from ops_console.rules.findings.rows import Finding

Rank = tuple[int, int, tuple[int, int], int, str]  # Lower is better.


class Rota(Row):
    """When one agent last had a finding of one severity filed, so that turns go on from night to night."""

    table = "rota"

    served: tuple[int, int]  # The position in the log, and the number of the slot.

    @staticmethod
    def id_of(finding: Finding) -> str:
        return f"{finding.severity} {finding.agent}"


def in_turn(rows: World | Archive, findings: Iterable[Finding]) -> list[Finding]:
    """In the order in which they would get slots, if they alone competed."""
    ranks: list[tuple[Rank, Finding]] = []
    by_place = sorted(findings, key=lambda each: (each.place, each.id))
    for _, of_one_agent in groupby(by_place, key=lambda each: each.place[:2]):
        line = list(of_one_agent)
        served = _last_served(rows, line[0])
        ranks += [(_rank(finding, round, served), finding) for round, finding in enumerate(line)]
    return [finding for _, finding in sorted(ranks, key=lambda pair: pair[0])]


def rank_of(world: World, finding: Finding) -> Rank:
    """Among all that wait or are admitted."""
    first_of_agent = world.queue_place(Finding, "contending", finding.place[:2])
    round = world.queue_place(Finding, "contending", finding.place) - first_of_agent
    return _rank(finding, round, _last_served(world, finding))


def best_waiting(world: World) -> Finding | None:
    return min(_oldest_of_each_agent(world), key=lambda each: rank_of(world, each), default=None)


def worst_admitted(world: World) -> Finding | None:
    return max(_newest_of_each_agent(world), key=lambda each: rank_of(world, each), default=None)


def _rank(finding: Finding, round: int, served: tuple[int, int]) -> Rank:
    """`round` is how many of its agent's findings of that severity go before it."""
    return -finding.level, round, served, finding.waiting_since, finding.id


def _last_served(rows: World | Archive, finding: Finding) -> tuple[int, int]:
    rota = rows.get(Rota, Rota.id_of(finding))
    return rota.served if rota else (0, 0)


def _oldest_of_each_agent(world: World) -> Iterator[Finding]:
    """Among the gravest that wait. It skips from agent to agent, so the backlog's length costs nothing."""
    gravest = finding = world.first_in(Finding, "waiting")
    while gravest and finding and finding.level == gravest.level:
        yield finding
        after = world.queue_place(Finding, "waiting", (*finding.place[:2], inf))
        finding = world.queue_at(Finding, "waiting", after)


def _newest_of_each_agent(world: World) -> Iterator[Finding]:
    """Among the slightest that are admitted."""
    slightest = finding = next(world.queue(Finding, "admitted", backwards=True), None)
    while slightest and finding and finding.level == slightest.level:
        yield finding
        before = world.queue_place(Finding, "admitted", finding.place[:2]) - 1
        finding = world.queue_at(Finding, "admitted", before)
