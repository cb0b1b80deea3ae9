"""The Grafana dashboard."""

import json

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.common import BigValueColorMode, BigValueGraphMode
from grafana_foundation_sdk.models.dashboard import (
    DataSourceRef,
    Threshold,
    ThresholdsMode,
    ValueMap,
    ValueMappingResult,
)

SOURCE = DataSourceRef(type_val="prometheus", uid="${datasource}")
OPEN = 'state=~"running|idle|needs_you|rate_limited|handing_off|unobserved"'
# A series outlives its last scrape by five minutes if Prometheus did not see it end, as across a restart.
WATCHING = "(ops_service_watching == 1 and on (job, instance) (up == 1 and timestamp(up) > time() - 120))"


def recent(counter, by=""):
    return f"sum by ({by}) (increase({counter}[$__rate_interval]))"


def quantile(share, histogram):
    return f"histogram_quantile({share}, sum by (le) (rate(ops_{histogram}_seconds_bucket[1h])))"


def worst(gauge):
    """Of each agent, or zero while no leg is live."""
    at_rest = f'label_replace(ops_{gauge}{{agent=""}}, "agent", "no leg", "", "")'
    return {"{{agent}}": f'ops_{gauge}{{agent!=""}} or on () {at_rest}'}


# Title, unit, query for each service, and the value from which it is red.
FIGURES = [
    ("Needs you", "none", "ops_needs_you", 1),
    ("Open runs", "none", f"sum by (job, instance) (ops_runs{{{OPEN}}})", None),
    ("Findings waiting", "none", 'ops_findings{state="waiting"}', None),
    ("Filed tonight", "none", "ops_night_findings_filed", None),
    ("Spent tonight", "currencyUSD", "ops_night_cost_usd", None),
    ("Lag", "s", "ops_service_lag_seconds", 60),
]
IS_WATCHING = f"max({WATCHING}) or vector(0)"

# Row, then title, unit, and a query for each legend.
GRAPHS = {
    "Runs": [
        ("Open runs", "none", {"{{state}}": f"ops_runs{{{OPEN}}}"}),
        (
            "Endings and failed tries",
            "none",
            {
                "{{state}}": recent("ops_runs_ended_total", "state"),
                "tried again: {{trouble}}": recent("ops_tries_failed_total", "trouble"),
            },
        ),
        (
            "Empty replies and nudges",
            "none",
            {
                "empty replies": recent('ops_turns_total{kind="empty"}'),
                "nudge {{outcome}}": recent("ops_nudge_outcomes_total", "outcome"),
            },
        ),
        ("Oldest heartbeat", "s", worst("heartbeat_age_seconds")),
        ("Most budget used", "percentunit", worst("budget_used_ratio")),
        (
            "Legs and handoffs, over an hour",
            "s",
            {
                "leg, median": quantile(0.5, "leg_duration"),
                "leg, p95": quantile(0.95, "leg_duration"),
                "handoff, p95": quantile(0.95, "handoff_duration"),
            },
        ),
    ],
    "What reaches you": [
        (
            "The cap",
            "none",
            {"cap": "ops_findings_cap", "{{state}}": 'ops_findings{state=~"admitted|waiting|held"}'},
        ),
        (
            "Unsettled challenges",
            "none",
            {"{{state}}": 'ops_challenges{state=~"open|answered|disputed|unanswered"}'},
        ),
        ("Incidents raised", "none", {"{{kind}}": recent("ops_incidents_raised_total", "kind")}),
    ],
    "Spend and work": [
        (
            "Spend per hour",
            "currencyUSD",
            {"spend": "sum(rate(ops_cost_usd_total[$__rate_interval])) * 3600"},
        ),
        ("Unfinished tasks", "none", {"{{state}}": 'ops_tasks{state!~"done|dropped|failed"}'}),
        ("Sensor runs", "none", {"{{outcome}}": recent("ops_sensor_runs_total", "outcome")}),
    ],
    "The watch itself": [
        ("Watching", "none", {"watching": IS_WATCHING}),
        ("Events folded", "cps", {"events": "sum(rate(ops_events_total[$__rate_interval]))"}),
        ("Events rejected", "none", {"{{cause}}": recent("ops_events_rejected_total", "cause")}),
        ("Backlog", "none", {"messages": "ops_service_backlog_messages"}),
    ],
}


def query(name, expression, legend=""):
    return prometheus.Dataquery().ref_id(name).expr(expression).legend_format(legend)


def present(title, expression, *steps):
    """Of this instant only. With no value, Grafana takes the first colour, so that is red."""
    steps = [Threshold(color="red"), *(Threshold(value=value, color=colour) for value, colour in steps)]
    colours = dashboard.ThresholdsConfig().mode(ThresholdsMode.ABSOLUTE).steps(steps)
    panel = stat.Panel().title(title).datasource(SOURCE).thresholds(colours).no_value("Unknown")
    panel = panel.reduce_options(common.ReduceDataOptions().calcs(["last"])).graph_mode(
        BigValueGraphMode.NONE
    )
    return panel.with_target(query("A", expression).instant())


def banner():
    words = {"1": ValueMappingResult(text="Watching"), "0": ValueMappingResult(text="NOT WATCHING")}
    panel = present("The watch", IS_WATCHING, (1, "green")).mappings([ValueMap(words)])
    return panel.color_mode(BigValueColorMode.BACKGROUND).span(24).height(3)


def figure(title, unit, expression, red_from):
    """It has a value only while its service is watching."""
    steps = [(0, "green"), *([(red_from, "red")] if red_from else [])]
    panel = present(title, f"max({expression} and on (job, instance) {WATCHING})", *steps)
    return panel.unit(unit).span(4).height(4)


def graph(title, unit, queries):
    panel = timeseries.Panel().title(title).unit(unit).datasource(SOURCE).span(8).height(8).min(0)
    panel = panel.legend(common.VizLegendOptions().show_legend(True)).fill_opacity(10)
    for name, (legend, expression) in zip("ABCD", queries.items(), strict=False):
        panel = panel.with_target(query(name, expression, legend))
    return panel


def grafana_dashboard():
    board = dashboard.Dashboard("ops-console").uid("ops-console").refresh("10s").time("now-12h", "now")
    board = board.with_variable(
        dashboard.DatasourceVariable("datasource").label("Prometheus").type("prometheus")
    )
    board = board.with_panel(banner())
    for each in FIGURES:
        board = board.with_panel(figure(*each))
    for row, graphs in GRAPHS.items():
        board = board.with_row(dashboard.Row(row))
        for each in graphs:
            board = board.with_panel(graph(*each))
    model = json.loads(JSONEncoder().encode(board.build()))
    for number, panel in enumerate(model["panels"], 1):
        panel["id"] = number
    return json.dumps(model, indent=2, sort_keys=True) + "\n"
