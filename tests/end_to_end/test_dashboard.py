"""The dashboard's figures, as a real Prometheus answers for a service in each state."""

import json
import time

from ops_console.health import find_service
from tests.support.paths import CONFIG
from tests.support.processes import eventually, frozen
from tests.support.prometheus import scraping
from tests.support.watch import watching

PANELS = json.loads((CONFIG / "grafana/dashboards/ops-console.json").read_text())["panels"]
FIGURES = [panel for panel in PANELS if panel["type"] == "stat"]


def colours(prometheus, at=None):
    """As Grafana picks them: by the highest step that the value reaches, and with no value the first."""
    found = set()
    for panel in FIGURES:
        (target,) = panel["targets"]
        assert target["instant"] and not target["range"]  # Over a range, an old value would be the last.
        first, *steps = panel["fieldConfig"]["defaults"]["thresholds"]["steps"]
        values = prometheus.values(target["expr"], at)
        reached = [step for step in steps if values and values[0] >= step["value"]]
        found.add([first, *reached][-1]["color"])
    return found


def test_no_figure_is_green_unless_the_service_is_watching(tmp_path):
    with watching(tmp_path / "watch") as watch:
        service = find_service(watch.home)
        with scraping(service.metrics_url, tmp_path) as prometheus:

            def await_all(colour, *, up):
                eventually(lambda: colours(prometheus) == {colour} and prometheus.values("up") == [up])

            await_all("green", up=1)
            assert colours(prometheus, at=time.time() + 180) == {"red"}  # As if the scrapes had ended.
            with frozen(service.pid):
                await_all("red", up=0)
            await_all("green", up=1)
            watch.home.database.unlink()
            await_all("red", up=1)
            watch.down()
            await_all("red", up=0)
