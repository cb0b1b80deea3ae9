"""Debian's Prometheus, scraping one service on loopback."""

import re
import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx

from ops_bus.server import program
from tests.support.paths import CONFIG
from tests.support.processes import eventually, running


def promtool(*args, stdin=None):
    done = subprocess.run(
        [program("promtool", "prometheus"), *args], input=stdin, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


class Prometheus:
    def __init__(self, url):
        self.url = url

    def values(self, expression, at=None):
        params = {"query": expression} | ({"time": at} if at else {})
        answer = httpx.get(f"{self.url}/api/v1/query", params=params, trust_env=False, timeout=30)
        return [float(each["value"][1]) for each in answer.raise_for_status().json()["data"]["result"]]


@contextmanager
def scraping(metrics_url, folder):
    """With the shipped config, but for its target and pace. Yields after the first scrape."""
    shipped = (CONFIG / "prometheus" / "prometheus.yml").read_text()
    config = shipped.replace("127.0.0.1:19464", urlsplit(metrics_url).netloc).replace("15s", "2s")
    (folder / "prometheus.yml").write_text(config)
    (folder / "alerts.yml").write_text((CONFIG / "prometheus" / "alerts.yml").read_text())
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0"]
    log = folder / "prometheus.log"
    command = [program("prometheus", "prometheus"), *flags]
    with log.open("w") as output, running(command, cwd=folder, stderr=output):
        eventually(lambda: "ready to receive" in log.read_text())
        address = re.search(r'"Listening on".* address=(\S+)', log.read_text())[1]
        prometheus = Prometheus(f"http://{address}")
        eventually(lambda: prometheus.values("ops_events_total"))
        yield prometheus
