"""Makes one call of the spans that several instrumentations make of it."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from ops_agents.telemetry.dialects.content import Content
from ops_agents.telemetry.dialects.spans import Span
from ops_agents.telemetry.window import Window
from ops_bus.events.turns import UNIQUE_ID_FROM, Usage

REMEMBERED_CALLS = 4096


class Sighting(NamedTuple):
    """A call, as the spans of one request show it."""

    call: str  # The id of its first span.
    span: Span
    first: Span | None = None  # How an earlier request showed it, with no content. It has been counted.
    had_history: bool = False


class Twins:
    """A twin is a model span around another, or one with the same response. Its trace may be another."""

    def __init__(self) -> None:
        self._earlier: Window[str, Sighting] = Window(REMEMBERED_CALLS)
        self._calls: Window[str, str] = Window(4 * REMEMBERED_CALLS)  # By each sign of a twin.

    def sightings(self, spans: Iterable[Span]) -> list[Sighting]:
        """`spans` are model spans, in the order of their ends."""
        found: dict[str, Sighting] = {}
        for span in spans:
            twin = self._twin_of(span, found)
            if twin and twin.call in found:
                found[twin.call] = twin._replace(span=_merged(twin.span, span))
            elif twin:
                found[twin.call] = twin._replace(span=_merged(twin.span, span), first=twin.span)
            else:
                found[span.id] = Sighting(span.id, span)
            call = twin.call if twin else span.id
            signs = (f"is {span.id}", f"in {span.parent}", f"{call} by {span.scope}", *_signs(span))
            self._calls.update(dict.fromkeys(signs, call))
        for each in found.values():
            self._remember(each)
        self._earlier.trim()
        self._calls.trim()
        return list(found.values())

    def with_late_content(self, span: str, content: Content) -> Sighting | None:
        """None if no such span has come."""
        if not (known := self._earlier.get(self._calls.get(f"is {span}", ""))):
            return None
        self._remember(late := known._replace(span=replace(known.span, content=content), first=known.span))
        return late

    def _remember(self, seen: Sighting) -> None:
        had_history = seen.had_history or _has_history(seen.span)
        self._earlier[seen.call] = Sighting(
            seen.call, replace(seen.span, content=Content()), None, had_history
        )

    def _twin_of(self, span: Span, found: dict[str, Sighting]) -> Sighting | None:
        def with_sign(sign: str) -> Sighting | None:
            call = self._calls.get(sign, "")
            return found.get(call) or self._earlier.get(call)

        # After an inner call that failed, an outer one that did not has had its reply from elsewhere.
        if (inner := with_sign(f"in {span.id}")) and (span.error or not inner.span.error):
            return inner
        outer = with_sign(f"is {span.parent}")
        if outer and outer.span.id == span.parent and bool(outer.span.error) == bool(span.error):
            return outer
        for sign in _signs(span):
            if (other := with_sign(sign)) and self._is_same_call(other, span):
                return other
        return None

    def _is_same_call(self, other: Sighting, span: Span) -> bool:
        """Two runs side by side may well have the same counts, and from a local server the same ids."""
        ids = {span.response, other.span.response} - {""}
        is_unique = span.response == other.span.response and len(span.response) >= UNIQUE_ID_FROM
        overlaps = span.start <= other.span.end and other.span.start <= span.end
        is_other_scope = f"{other.call} by {span.scope}" not in self._calls
        return len(ids) < 2 and is_unique + overlaps + is_other_scope >= 2


def _signs(span: Span) -> list[str]:
    signs = [f"{span.process} id {span.response}"] if span.response else []
    return [*signs, f"{span.process} tokens {span.usage.tokens.total}"] if span.usage else signs


def _has_history(span: Span) -> bool:
    return bool(span.content.history and span.content.history.results)


def _merged(one: Span, other: Span) -> Span:
    """It takes the place in its trace of the outer one, or else of the one that has a place."""
    is_outer = other.id == one.parent or (other.parent != one.id and bool(other.parent) and not one.parent)
    place, rest = (other, one) if is_outer else (one, other)
    return replace(
        place,
        content=one.content | other.content,
        finishes=tuple(dict.fromkeys(one.finishes + other.finishes)),
        usage=_fuller(one.usage, other.usage),
        response=one.response or other.response,
        error=one.error,
        is_damaged=one.is_damaged or other.is_damaged,
        how_to_show=place.how_to_show or rest.how_to_show,
    )


def _fuller(first: Usage | None, other: Usage | None) -> Usage | None:
    """One may leave out the cache. An outer span with a larger sum has other calls in it too."""
    if not (first and other):
        return first or other
    tells_cache = other.tokens.total == first.tokens.total and other.tokens.input < first.tokens.input
    return replace(other, model=other.model or first.model) if tells_cache else first
