"""docs/reference/metrics.md, from one scrape of a record in which nothing has happened."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

from ops_bus.home import Home
from ops_console import metrics
from ops_console.health import Health
from tests.generated.markdown import bullets, codes, described, details, page, table
from tests.support.paths import ROOT
from tests.support.timeline import Timeline

MOST_VALUES = 8  # Longer lists are of states or kinds, which have a page of their own.


def scraped():
    with TemporaryDirectory() as folder:
        home = Home.at(Path(folder))
        Timeline(path=home.database).commit()
        return list(metrics.RecordCollector(home, Health(home)).collect())


def row(family):
    name = family.name + "_total" * (family.type == "counter")
    text = described(name, family.documentation)
    for label in {label for sample in family.samples for label in sample.labels} - {"le"}:
        values = [sample.labels[label] for sample in family.samples]
        is_listed = len(values) > MOST_VALUES or (family.type == "gauge" and label == "state")
        name += f"{{{label}}}"
        text += "" if is_listed else f" Values: {codes(values)}."
    return f"`{name}`", family.type, text


def alerts():
    rules = (ROOT / "config/prometheus/alerts.yml").read_text()
    found = re.findall(r"- alert: (\w+).*?summary: ([^\n]+)", rules, re.DOTALL)
    return bullets((f"`{name}`", summary) for name, summary in found)


def reference():
    return page(
        "Metrics",
        details(metrics) + " Labels with no values here take the [states and kinds of incident](states.md).",
        table(("Name", "Type", "Meaning"), sorted(map(row, scraped()))),
        "## Alerts",
        "`ops-console config files prometheus/alerts.yml` prints these rules.",
        alerts(),
    )
