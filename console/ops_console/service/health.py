"""How the service is doing, for its log, `status` and the metrics."""

import logging
from contextlib import suppress

from ops_bus.home import Home
from ops_console.service.presence import announce

_log = logging.getLogger(__name__)


class Health:
    def __init__(self, home: Home) -> None:
        self.troubles: dict[str, str] = {}
        self.metrics_url: str | None = None
        self.is_ready = False
        self.is_acting = False
        self.backlog = 0
        self._home = home
        self._announce()

    def report(self, part: str, trouble: str) -> None:
        if self.troubles.get(part) != trouble:
            _log.warning("%s", trouble)
            self.troubles[part] = trouble
            self._announce()

    def mend(self, part: str) -> None:
        if self.troubles.pop(part, None):
            _log.info("the %s is in order again", part)
            self._announce()

    def become_ready(self) -> None:
        if not self.is_ready:
            _log.info("watching; metrics at %s", self.metrics_url)
            self.is_ready = True
            self._announce()

    def _announce(self) -> None:
        trouble = "; ".join(self.troubles.values())[:1000]
        with suppress(OSError):
            announce(self._home, metrics_url=self.metrics_url, ready=self.is_ready, trouble=trouble)
