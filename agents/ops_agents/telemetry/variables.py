"""The variables that point a command's exporter at the wrapper, and those by which the user has another."""

import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, get_args

from ops_agents.telemetry.otlp.records import Signal

SIGNALS: tuple[Signal, ...] = get_args(Signal)

_PYTHON = re.compile(r"\b(?:python[\d.]*|opentelemetry-instrument|uvx?|pipx|poetry)\b|\.py\b")
_NODE = re.compile(r"\b(?:node|npx|npm|pnpm|yarn|tsx|bun|deno)\b|\.[cm]?[jt]s\b")
_GRPC_PORT = re.compile(r":4317/?$")
_HEAD = 8192  # Bytes of a script, in which to look for its language.
_DEFAULTS = {
    "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",  # Python's launcher would take gRPC.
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


def _setting(environ: Mapping[str, str], signal: str, name: str) -> str:
    own = environ.get(f"OTEL_EXPORTER_OTLP_{signal.upper()}_{name}")
    return (own or environ.get(f"OTEL_EXPORTER_OTLP_{name}", "")).strip()


def destinations_in(environ: Mapping[str, str]) -> dict[Signal, Destination]:
    base = environ.get("OTEL_EXPORTER_OTLP_ENDPOINT", "").strip().rstrip("/")
    found = {}
    for signal in SIGNALS:
        own = environ.get(f"OTEL_EXPORTER_OTLP_{signal.upper()}_ENDPOINT", "").strip()
        if own or base:
            files = (
                _setting(environ, signal, name)
                for name in ("CERTIFICATE", "CLIENT_CERTIFICATE", "CLIENT_KEY")
            )
            found[signal] = Destination(own or f"{base}/v1/{signal}", *files)
    return found


def sends_to(environ: Mapping[str, str], url: str) -> bool:
    traces = destinations_in(environ).get("traces")
    return traces is not None and traces.url.replace("//localhost:", "//127.0.0.1:") == f"{url}/v1/traces"


def uses_grpc(environ: Mapping[str, str], signal: Signal) -> bool:
    """Such a signal is left as it is: the command may have no other exporter installed."""
    protocol, endpoint = _setting(environ, signal, "PROTOCOL"), _setting(environ, signal, "ENDPOINT")
    exporter = environ.get(f"OTEL_{signal.upper()}_EXPORTER", "")
    return protocol == "grpc" or "grpc" in exporter or (not protocol and bool(_GRPC_PORT.search(endpoint)))


def exporter_variables(
    environ: Mapping[str, str], url: str, agent: str, argv: Sequence[str]
) -> dict[str, str]:
    """What to add to `environ`. Of what the user has set, only the endpoints change."""
    wanted = _DEFAULTS | _timeouts(argv)
    theirs = destinations_in(environ)
    if not theirs:  # Another endpoint must go on knowing the service by its old name.
        wanted["OTEL_METRICS_EXPORTER"] = "none"  # The wrapper has a heartbeat of its own.
        wanted |= (
            {}
            if "service.name=" in environ.get("OTEL_RESOURCE_ATTRIBUTES", "")
            else {"OTEL_SERVICE_NAME": agent}
        )
    added = {
        name: value
        for name, value in wanted.items()
        if not environ.get(name) and _YIELDS_TO.get(name) not in environ
    }
    added["OTEL_EXPORTER_OTLP_ENDPOINT"] = url
    for signal in theirs:
        name = f"OTEL_EXPORTER_OTLP_{signal.upper()}"
        if uses_grpc(environ, signal):
            added |= {f"{name}_ENDPOINT": _setting(environ, signal, "ENDPOINT"), f"{name}_PROTOCOL": "grpc"}
        elif environ.get(f"{name}_ENDPOINT"):
            added[f"{name}_ENDPOINT"] = f"{url}/v1/{signal}"
    return added | _without_proxy(environ)


def _timeouts(argv: Sequence[str]) -> dict[str, str]:
    """So that a wrapper which is gone or stuck holds the command up for less than a second.

    Python reads the variable as seconds, and all others as milliseconds. It allows an underscore in a number,
    and Node, which a Python agent may start, then keeps its own default.
    """
    words = " ".join([*argv[:8], _head_of(argv[0])])
    if _PYTHON.search(words) and not _NODE.fullmatch(Path(argv[0]).name):
        return {"OTEL_EXPORTER_OTLP_TIMEOUT": "0_0.75"}
    return {"OTEL_EXPORTER_OTLP_TIMEOUT": "900"} if _NODE.search(words) else {}


def _head_of(program: str) -> str:
    """Of a script."""
    with suppress(OSError), Path(shutil.which(program) or program).open("rb") as file:
        if (head := file.read(_HEAD)).startswith(b"#!"):
            return head.decode(errors="replace")
    return ""


def _without_proxy(environ: Mapping[str, str]) -> dict[str, str]:
    """Python's exporter would send even to loopback by way of a proxy."""
    if not any(environ.get(name) for name in ("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY")):
        return {}
    spared = environ.get("no_proxy") or environ.get("NO_PROXY", "")
    if spared == "*" or "127.0.0.1" in spared:
        return {}
    return dict.fromkeys(("no_proxy", "NO_PROXY"), f"{spared},127.0.0.1".lstrip(","))
