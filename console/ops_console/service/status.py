"""The state of the watch itself, as `status` and `up --json` report it."""

from ops_agents.telemetry.arrivals import receiver_url
from ops_bus.client.link import bus_url
from ops_bus.config.file import BadConfig
from ops_bus.config.schema import Config
from ops_bus.home import Home
from ops_bus.server import LocalServer
from ops_console.config import load_config
from ops_console.health import find_service
from ops_console.kernel.bookkeeping import Rejection
from ops_console.queries.views import View
from ops_console.queries.watch import edits_not_in_force, watch_state, why_unknown
from ops_console.store.errors import RECORD_ERRORS, explained
from ops_console.store.record import Record


def status_of(home: Home) -> View:
    """Whether the watch is on, where it can be reached, and what is wrong. As JSON this is public."""
    service, config = find_service(home), None
    troubles = list(service.troubles.values()) if service else []
    try:
        config = load_config(home.config)
    except BadConfig as error:
        troubles.append(str(error))
    try:
        with Record.at(home.database) as record:
            outage, on_record = why_unknown(home, record), _on_record(home, record, config)
    except RECORD_ERRORS as error:
        outage, on_record = str(explained(home.database, error)), _on_record(home, Record.scratch(), config)
    return {
        "home": str(home.folder),
        "watching": service is not None and not outage,
        "service_pid": service.pid if service else None,
        "server_pid": LocalServer(home).pid,
        "bus_url": bus_url(home, config or Config()),
        "metrics_url": service.metrics_url if service else None,
        "otlp_url": receiver_url(home),
        **on_record,
        "troubles": list(dict.fromkeys(filter(None, [outage, *troubles]))),
    }


def _on_record(home: Home, record: Record, config: Config | None) -> View:
    watch = watch_state(record)
    return {
        "leader": watch.leader if watch else None,
        "events": record.clock().position,
        "rejected_events": sum(record.count_by_state(Rejection).values()),
        "edits_not_in_force": edits_not_in_force(home, config, record) if config else [],
    }
