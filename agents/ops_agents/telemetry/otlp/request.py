"""One request to a receiver."""

from collections.abc import Mapping

import msgspec

from ops_agents.telemetry.otlp.decoding import decode, unpacked
from ops_agents.telemetry.otlp.records import Export, Signal

JSON, PROTOBUF = "application/json", "application/x-protobuf"


class Request(msgspec.Struct):
    """As it came, with its headers' names in lower case."""

    signal: Signal
    headers: dict[str, str]
    body: bytes
    rejected: int = 0  # Malformed spans among sound ones, once it has been read.

    def exports(self) -> list[Export]:
        """Raises Refusal."""
        body = unpacked(self.body, self.headers.get("content-encoding", "").lower())
        exports, self.rejected = decode(self.signal, body, is_json=type_of(self.headers) == JSON)
        return exports


def type_of(headers: Mapping[str, str]) -> str:
    return headers.get("content-type", "").partition(";")[0].strip().lower()
