"""Serves /metrics from a thread, with a connection of its own to the record."""

from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from ops_bus.config.schema import Config
from ops_bus.home import Home
from ops_console.health import Health
from ops_console.metrics.counters import counters
from ops_console.metrics.gauges import record_gauges, service_gauges
from ops_console.store.record import Record


class RecordCollector(Collector):
    """Reads every metric from one commit of the record, at each scrape."""

    def __init__(self, home: Home, health: Health) -> None:
        self._home, self._health = home, health

    def collect(self) -> Iterator[Metric]:
        with Record.at(self._home.database) as record, record.snapshot():
            found = [*record_gauges(record), *counters(record), *service_gauges(record, self._health)]
        return iter(found)


@contextmanager
def serving_metrics(home: Home, config: Config, health: Health) -> Iterator[None]:
    """A port that is taken is reported, and the watch goes on without it."""
    registry = CollectorRegistry()
    registry.register(RecordCollector(home, health))
    ProcessCollector(namespace="ops", registry=registry)
    host, _, port = config.metrics.listen.rpartition(":")
    try:
        server, _ = start_http_server(int(port), host.strip("[]"), registry)
    except OSError as error:
        health.report(
            "metrics", f"no metrics at {config.metrics.listen}: {error.strerror}; see metrics.listen"
        )
        yield
        return
    health.metrics_url = f"http://{host}:{server.server_port}/metrics"
    with server:
        try:
            yield
        finally:
            server.shutdown()
