"""The state of the watch itself, as `status` and `up --json` report it."""

import time

from ops_bus.client.link import bus_url
from ops_bus.config.file import BadConfig
from ops_bus.config.schema import Config
from ops_bus.home import Home
from ops_bus.server import LocalServer
from ops_console.config import load_config
from ops_console.health import find_service
from ops_console.kernel.bookkeeping import Rejection
from ops_console.queries.views import View
from ops_console.queries.watch import edits_not_in_force, watch_state
from ops_console.rules.watch.state import is_watching
from ops_console.store.record import Record


def status_of(home: Home) -> View:
    """Whether the watch is on, where it can be reached, and what is wrong. As JSON this is public."""
    service = find_service(home)
    troubles = [service.trouble] if service and service.trouble else []
    with Record.at(home.database) as record:
        try:
            config = load_config(home.config)
            edits = edits_not_in_force(config, record)
        except BadConfig as error:
            config, edits = Config(), []
            troubles.append(str(error))
        watch = watch_state(record)
        return {
            "home": str(home.folder),
            "watching": service is not None and is_watching(watch, time.time()),
            "service_pid": service.pid if service else None,
            "server_pid": LocalServer(home).pid,
            "bus_url": bus_url(home, config),
            "metrics_url": service.metrics_url if service else None,
            "leader": watch.leader if watch else None,
            "events": record.clock().position,
            "rejected_events": sum(record.count_by_state(Rejection).values()),
            "edits_not_in_force": edits,
            "troubles": troubles,
        }
