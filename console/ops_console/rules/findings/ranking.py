"""Who is next for a slot: the gravest first; within a severity, agents in turn; then the oldest."""

from collections import Counter
from collections.abc import Iterable, Iterator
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
    ranks, rounds = [], Counter[tuple[int, str]]()
    for finding in sorted(findings, key=lambda each: (each.place, each.id)):
        ranks.append((_rank(rows, finding, rounds[finding.place[:2]]), finding))
        rounds[finding.place[:2]] += 1
    return [finding for _, finding in sorted(ranks, key=lambda pair: pair[0])]


def rank_of(world: World, finding: Finding) -> Rank:
    """Among all that wait or are admitted."""
    first_of_agent = world.queue_place(Finding, "contending", finding.place[:2])
    return _rank(world, finding, world.queue_place(Finding, "contending", finding.place) - first_of_agent)


def best_waiting(world: World) -> Finding | None:
    return min(_oldest_of_each_agent(world), key=lambda each: rank_of(world, each), default=None)


def worst_admitted(world: World) -> Finding | None:
    return max(_newest_of_each_agent(world), key=lambda each: rank_of(world, each), default=None)


def _rank(rows: World | Archive, finding: Finding, round: int) -> Rank:
    """`round` is how many of its agent's findings of that severity go before it."""
    rota = rows.get(Rota, Rota.id_of(finding))
    return -finding.level, round, rota.served if rota else (0, 0), finding.waiting_since, finding.id


def _oldest_of_each_agent(world: World) -> Iterator[Finding]:
    """Among the gravest that wait. It skips from agent to agent, so the backlog's length costs nothing."""
    gravest = finding = world.queue_at(Finding, "waiting", 0)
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
