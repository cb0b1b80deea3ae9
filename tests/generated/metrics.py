"""docs/reference/metrics.md, from one scrape of a record in which nothing has happened."""

from pathlib import Path
from tempfile import TemporaryDirectory

from ops_bus.home import Home
from ops_console import metrics
from ops_console.health import Health
from tests.generated.markdown import codes, described, details, page, table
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
        text += f" By [{label}](states.md)." if is_listed else f" Values: {codes(values)}."
    return f"`{name}`", family.type, text


def reference():
    return page("Metrics", details(metrics), table(("Name", "Type", "Meaning"), sorted(map(row, scraped()))))
