"""Holds the log records with a call's content. They come apart from its span, and mostly before it."""

from collections import OrderedDict
from collections.abc import Iterable

import msgspec

from ops_agents.telemetry.dialects.content import Content, content_in_events, without_middle
from ops_agents.telemetry.otlp.records import RawEvent

MAX_HELD_BYTES = 16 * 2**20
_OVERHEAD = 200  # Of one entry.

_decode = msgspec.json.Decoder(list[RawEvent]).decode


class HeldLogs:
    """In memory alone, since they are not masked yet."""

    def __init__(self) -> None:
        self._held: OrderedDict[str, bytes] = OrderedDict()
        self._bytes = 0

    def add(self, span: str, records: Iterable[RawEvent]) -> None:
        held = self._events_of(span)
        held += [each for each in records if each not in held]  # Exporters retry.
        self.forget(span)
        self._held[span] = encoded = msgspec.json.encode(without_middle(held))
        self._bytes += len(encoded) + _OVERHEAD
        while self._bytes > MAX_HELD_BYTES:
            self.forget(next(iter(self._held)))

    def content_of(self, span: str) -> Content:
        return content_in_events(self._events_of(span)) if span in self._held else Content()

    def forget(self, span: str) -> None:
        if span in self._held:
            self._bytes -= len(self._held.pop(span)) + _OVERHEAD

    def _events_of(self, span: str) -> list[RawEvent]:
        return _decode(self._held.get(span, b"[]"))
