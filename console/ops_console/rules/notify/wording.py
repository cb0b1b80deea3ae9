"""The words of a notice. The same words name what needs the operator in the report."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ops_console.kernel.book import Book
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.diagnosis import deaths
from ops_console.rules.incidents import Incident, kind_named

MAX_LINES = 10
MAX_LINE = 400
_OPENINGS = {"news": "", "told": "Still: ", "recovered": "Over: "}


class NoticeLine(NamedTuple):
    """One incident or challenge in a notice."""

    id: str
    kind: str
    agent: str
    text: str
    state: str


def line_of(subject: Incident | Challenge, state: str = "news") -> NoticeLine:
    if isinstance(subject, Incident):
        return NoticeLine(subject.id, subject.kind, subject.agent, subject.reason, state)
    outcome = f"{subject.author} still defends it" if subject.state == "disputed" else subject.reason
    text = f'challenged "{subject.title[:200]}"; {outcome}'
    return NoticeLine(subject.id, "challenge", subject.by, text, state)


def tally(book: Book, kinds: Iterable[str] | Mapping[str, int]) -> str:
    """Such as `48 lost, 2 missed runs`."""
    return ", ".join(
        f"{count:,} {kind.replace('_', ' ')}" + ("s" if count > 1 and _is_noun(book, kind) else "")
        for kind, count in Counter(kinds).most_common()
    )


def _is_noun(book: Book, kind: str) -> bool:
    return kind == "challenge" or kind_named(book, kind).is_noun


def notice_text(
    book: Book, lines: Sequence[NoticeLine], *, outage: str = "", is_last: bool = False
) -> tuple[str, str]:
    """A title, which holds no text of an agent's, and a body."""
    if outage:
        body = f"{outage.capitalize()}. Put down to that: {tally(book, [line.kind for line in lines])}."
        return "ops-console: the watch was interrupted", f"{body}\nSee `ops-console report --night tonight`."
    lines = sorted(
        lines, key=lambda line: (line.kind != deaths.DIAGNOSIS.name, list(_OPENINGS).index(line.state))
    )
    body_lines = [_spelt(line) for line in lines[:MAX_LINES]]
    if len(lines) > MAX_LINES:
        body_lines.append(f"and {len(lines) - MAX_LINES} more")
    if is_last:
        body_lines.append("No more notices of this tonight, unless you acknowledge it.")
    return f"ops-console: {_headline(book, lines)}", "\n".join(body_lines)


def _headline(book: Book, lines: Sequence[NoticeLine]) -> str:
    leading = [line for line in lines if line.state == lines[0].state]
    first, agents = leading[0], {line.agent for line in leading}
    what = tally(book, [line.kind for line in leading]) if len(leading) > 1 else first.kind.replace("_", " ")
    who = f" ({first.agent})" if len(agents) == 1 and first.agent else ""
    return f"{_OPENINGS[first.state].lower()}{what}{who}"


def _spelt(line: NoticeLine) -> str:
    text = " ".join(line.text[:MAX_LINE].split()) + ("…" if len(line.text) > MAX_LINE else "")
    return f"{_OPENINGS[line.state]}{line.agent + ': ' if line.agent else ''}{text} [{line.id}]"
