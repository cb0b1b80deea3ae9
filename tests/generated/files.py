"""Each generated file, by its path in the repository, and what makes its text."""

from ops_bus.config.file import example_config
from tests.generated import commands, dashboard, events, keys, metrics, python, settings, states

GENERATED = {
    "config/config.toml": example_config,
    "config/grafana/dashboards/ops-console.json": dashboard.grafana_dashboard,
    "docs/reference/commands.md": commands.reference,
    "docs/reference/events.md": events.reference,
    "docs/reference/keys.md": keys.reference,
    "docs/reference/metrics.md": metrics.reference,
    "docs/reference/python.md": python.reference,
    "docs/reference/settings.md": settings.reference,
    "docs/reference/states.md": states.reference,
}
