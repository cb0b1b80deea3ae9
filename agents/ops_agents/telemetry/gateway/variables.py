"""A command's exporter: where the user has it send, and the variables that point it at the gateway."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, get_args

from ops_agents.telemetry.otlp.records import Signal

SIGNALS: tuple[Signal, ...] = get_args(Signal)

_OTLP = "OTEL_EXPORTER_OTLP"
ENDPOINT = f"{_OTLP}_ENDPOINT"
_GRPC_PORT = re.compile(r":4317/?$")
_ASSIGNMENT = re.compile(r"""^\s*(?:export\s+)?(OTEL_\w+)\s*=\s*["']?([^\s"']*)""", re.MULTILINE)
_DEFAULTS = {
    f"{_OTLP}_PROTOCOL": "http/protobuf",  # Python's launcher would take gRPC.
    "OTEL_BSP_SCHEDULE_DELAY": "500",  # What waits in the process is lost when it is killed.
    "OTEL_BLRP_SCHEDULE_DELAY": "200",  # A call's content should come before its span.
    "OTEL_BSP_MAX_EXPORT_BATCH_SIZE": "32",  # Each span repeats the whole history.
    "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT": "100000",  # At 128, OpenInference drops the reply and its tokens.
}
# Defaults that give way to another of the user's variables too.
_YIELDS_TO = {
    "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT": "OTEL_ATTRIBUTE_COUNT_LIMIT",
    "OTEL_BSP_MAX_EXPORT_BATCH_SIZE": "OTEL_BSP_MAX_QUEUE_SIZE",  # The SDK refuses a batch above it.
}


class Destination(NamedTuple):
    """Where the user has one signal sent."""

    url: str
    certificate: str = ""
    client_certificate: str = ""
    client_key: str = ""


class Exporter:
    """As the command would have it without us: by its environment, and a file that `--env-file` names."""

    def __init__(self, environ: Mapping[str, str], argv: Sequence[str]) -> None:
        words = [part for word in argv for part in word.split("=", 1)]
        files = (file for option, file in pairwise(words) if option in ("--env-file", "--env-file-if-exists"))
        self._environ = {name: value for file in files for name, value in _set_in(file).items()} | dict(
            environ
        )

    @property
    def destinations(self) -> dict[Signal, Destination]:
        base, found = self._environ.get(ENDPOINT, "").strip().rstrip("/"), {}
        for signal in SIGNALS:
            if (own := self._environ.get(f"{_OTLP}_{signal.upper()}_ENDPOINT", "").strip()) or base:
                files = (
                    self._setting(signal, name)
                    for name in ("CERTIFICATE", "CLIENT_CERTIFICATE", "CLIENT_KEY")
                )
                found[signal] = Destination(own or f"{base}/v1/{signal}", *files)
        return found

    @property
    def shared_destinations(self) -> dict[Signal, Destination]:
        return {signal: to for signal, to in self.destinations.items() if not self.uses_grpc(signal)}

    @property
    def samples(self) -> bool:
        sampler = self._environ.get("OTEL_TRACES_SAMPLER", "")
        return "off" in sampler or (
            "ratio" in sampler
            and not re.fullmatch(r"(1\.?0*)?", self._environ.get("OTEL_TRACES_SAMPLER_ARG", ""))
        )

    @property
    def may_miss_an_endpoint(self) -> bool:
        """Whether `.env` has one. The program may or may not load that file, so nothing is sent there."""
        return not self.destinations and bool(Exporter(_set_in(".env"), ()).destinations)

    def sends_to(self, url: str) -> bool:
        traces = self.destinations.get("traces")
        return traces is not None and traces.url.replace("//localhost:", "//127.0.0.1:") == f"{url}/v1/traces"

    def uses_grpc(self, signal: Signal) -> bool:
        """Such a signal is left as it is: the command may have no other exporter installed."""
        protocol, endpoint = self._setting(signal, "PROTOCOL"), self._setting(signal, "ENDPOINT")
        exporter = self._environ.get(f"OTEL_{signal.upper()}_EXPORTER", "")
        return (
            protocol == "grpc" or "grpc" in exporter or (not protocol and bool(_GRPC_PORT.search(endpoint)))
        )

    def variables(self, url: str, agent: str) -> dict[str, str]:
        """What to add to the environment. Of what the user has set, only the endpoints change."""
        environ, theirs = self._environ, self.destinations
        # Another endpoint must go on knowing the service by its old name.
        is_named = theirs or "service.name=" in environ.get("OTEL_RESOURCE_ATTRIBUTES", "")
        wanted = _DEFAULTS | ({} if is_named else {"OTEL_SERVICE_NAME": agent})
        added = {
            name: value
            for name, value in wanted.items()
            if not environ.get(name) and _YIELDS_TO.get(name) not in environ
        }
        for signal in theirs:
            name = f"{_OTLP}_{signal.upper()}"
            if self.uses_grpc(signal):
                added |= {f"{name}_ENDPOINT": self._setting(signal, "ENDPOINT"), f"{name}_PROTOCOL": "grpc"}
            elif environ.get(f"{name}_ENDPOINT"):
                added[f"{name}_ENDPOINT"] = f"{url}/v1/{signal}"
        return added | {ENDPOINT: url} | _without_proxy(environ)

    def _setting(self, signal: Signal, name: str) -> str:
        own = self._environ.get(f"{_OTLP}_{signal.upper()}_{name}")
        return (own or self._environ.get(f"{_OTLP}_{name}", "")).strip()


def _set_in(file: str) -> dict[str, str]:
    """A pipe is left for the command to read."""
    with suppress(OSError):
        if Path(file).is_file():
            return dict(_ASSIGNMENT.findall(Path(file).read_text(errors="replace")))
    return {}


def _without_proxy(environ: Mapping[str, str]) -> dict[str, str]:
    """Python's exporter would send even to loopback by way of a proxy."""
    if not any(environ.get(name) for name in ("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY")):
        return {}
    spared = environ.get("no_proxy") or environ.get("NO_PROXY", "")
    if spared == "*" or "127.0.0.1" in spared:
        return {}
    return dict.fromkeys(("no_proxy", "NO_PROXY"), f"{spared},127.0.0.1".lstrip(","))
