"""Incidents and challenges in words, for notices and for the lines that need the operator."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import tzinfo
from typing import NamedTuple

from ops_bus.formatting import format_clock
from ops_console.kernel.book import Book
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.diagnosis import DIAGNOSIS
from ops_console.rules.incidents import Incident, kind_named

MAX_LINES = 10
MAX_LINE = 600
MAX_NAMES = 4
_OPENINGS = {"news": "", "told": "Still: ", "recovered": "Over: ", "mended": "Works again: "}


class NoticeLine(NamedTuple):
    """One cause or challenge in a notice."""

    id: str
    kinds: list[str]  # Of each thing that it stands for.
    agent: str  # Empty unless it concerns exactly one.
    text: str
    state: str


def words_for(book: Book, alike: Sequence[Incident], zone: tzinfo) -> str:
    """The cause first, then how often and where, and whether it is over. A diagnosis speaks for its runs."""
    lead, counted = lead_of(alike), counted_of(alike)
    agents, scopes = _names(each.agent for each in alike), _names(each.scope for each in alike)
    count = tally(book, [each.kind for each in counted]) if counted[1:] else ""
    if agents[1:]:
        count = f"{count} in {len(agents)} agents: {_some(agents)}"
    elif lead.kind == DIAGNOSIS.name:
        count = ""
    elif count and not (lead.run or lead.fingerprint):
        count += ", of which this is the latest"
    scope = f"in {_some(scopes)}" if scopes else ""
    return " · ".join(filter(None, [lead.reason, count, scope, _recovery(counted, zone)]))


def lead_of(alike: Sequence[Incident]) -> Incident:
    """The diagnosis, or else the latest."""
    return max(reversed(alike), key=lambda each: (each.kind == DIAGNOSIS.name, each.last_at))


def counted_of(alike: Sequence[Incident]) -> Sequence[Incident]:
    """A diagnosis is not one more of its runs."""
    return [each for each in alike if each.kind != DIAGNOSIS.name] or alike


def _recovery(failures: Sequence[Incident], zone: tzinfo) -> str:
    failing = {each.agent for each in failures if not each.recovered_at}
    if not failing:
        return f"works again as of {format_clock(max(each.recovered_at or 0 for each in failures), zone)}"
    working = _names(each.agent for each in failures if each.agent not in failing)
    return f"{_some(working)} work{'' if working[1:] else 's'} again" if working else ""


def _names(names: Iterable[str]) -> list[str]:
    return sorted(set(names) - {""})


def _some(names: list[str]) -> str:
    rest = len(names) - MAX_NAMES
    return ", ".join(names) if rest <= 1 else f"{', '.join(names[:MAX_NAMES])} and {rest:,} more"


def words_of_challenge(challenge: Challenge) -> str:
    outcome = f"{challenge.author} still defends it" if challenge.state == "disputed" else challenge.reason
    return f'challenged "{challenge.title[:120]}"; {outcome}: {challenge.thread[0].text[:200]}'


def tally(book: Book, kinds: Iterable[str] | Mapping[str, int]) -> str:
    """Such as `48 lost, 2 missed runs`. The report counts in the same words."""
    return ", ".join(
        f"{count:,} {kind.replace('_', ' ')}" + ("s" if count > 1 and _is_noun(book, kind) else "")
        for kind, count in Counter(kinds).most_common()
    )


def _is_noun(book: Book, kind: str) -> bool:
    return kind == "challenge" or kind_named(book, kind).is_noun


def notice_lines(
    book: Book, subjects: Iterable[tuple[Incident | Challenge, str]], zone: tzinfo
) -> list[NoticeLine]:
    """Each subject comes with the state of its alert. A diagnosis is first, and good news last."""
    lines, series = [], defaultdict(list)
    for subject, state in subjects:
        if isinstance(subject, Challenge):
            lines.append(
                NoticeLine(subject.id, ["challenge"], subject.by, words_of_challenge(subject), state)
            )
        else:
            is_mended = state == "recovered" and subject.recovered_at
            series[subject.series, "mended" if is_mended else state].append(subject)
    lines += [_line_of(book, alike, state, zone) for (_, state), alike in series.items()]
    return sorted(
        lines, key=lambda line: (DIAGNOSIS.name not in line.kinds, list(_OPENINGS).index(line.state))
    )


def _line_of(book: Book, alike: list[Incident], state: str, zone: tzinfo) -> NoticeLine:
    latest, agents = lead_of(alike), _names(each.agent for each in alike)
    kinds = [each.kind for each in alike]
    if state == "mended":
        scope = f" in {latest.scope}" if latest.scope else ""
        text = f"{_some(agents)}{scope}, after: {latest.reason}"
        return NoticeLine(latest.id, kinds, "" if agents[1:] else latest.agent, text, state)
    return NoticeLine(
        latest.id, kinds, "" if agents[1:] else latest.agent, words_for(book, alike, zone), state
    )


def notice_text(book: Book, lines: Sequence[NoticeLine], outage: str, is_last: bool) -> tuple[str, str]:
    """A title, which holds no text of an agent's, and a body."""
    if outage:
        count = tally(book, [kind for line in lines for kind in line.kinds])
        body = f"{outage.capitalize()}. Put down to that: {count}."
        return "ops-console: the watch was interrupted", f"{body}\nSee `ops-console report --night tonight`."
    body_lines = [_format_line(line) for line in lines[:MAX_LINES]]
    if len(lines) > MAX_LINES:
        body_lines.append(f"and {len(lines) - MAX_LINES} more")
    if is_last:
        body_lines.append("No more notices of this tonight, unless you acknowledge it.")
    return f"ops-console: {_headline(book, lines)}", "\n".join(body_lines)


def _headline(book: Book, lines: Sequence[NoticeLine]) -> str:
    state = lines[0].state
    leading = [line for line in lines if line.state == state]
    kinds, agents = [kind for line in leading for kind in line.kinds], {line.agent for line in leading}
    what = tally(book, kinds) if kinds[1:] else kinds[0].replace("_", " ")
    who = f" ({leading[0].agent})" if len(agents) == 1 and leading[0].agent else ""
    return f"works again{who}" if state == "mended" else f"{_OPENINGS[state].lower()}{what}{who}"


def _format_line(line: NoticeLine) -> str:
    text = " ".join(line.text[:MAX_LINE].split()) + ("…" if len(line.text) > MAX_LINE else "")
    who = f"{line.agent}: " if line.agent and line.state != "mended" else ""
    return f"{_OPENINGS[line.state]}{who}{text} [{line.id}]"
