"""Reads a run's results, with what each leaves to its rule: the id, the message and the level."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ops_bus.events.findings import Severity
from ops_console.importing.sarif.places import Place, place_of
from ops_console.importing.sarif.severity import severity_of
from ops_console.importing.sarif.shape import (
    Component,
    Level,
    Location,
    LogicalLocation,
    Message,
    Region,
    Result,
    Rule,
    Run,
    decode,
    item,
)

MAX_TEXT = 2000
_MAX_NAME = 200
_MAX_PLACEHOLDERS = 50
_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{(\d{1,4})\}")


class Problem(NamedTuple):
    """A result that reports something wrong."""

    tool: str
    rule: str
    message: str
    severity: Severity
    help: str
    place: Place
    symbol: str  # Where it is, for a result that names no file.
    line: int  # Zero for a result about a whole file, or none.
    column: int
    snippet: str
    is_suppressed: bool


def problems_of(run: Run, tool: str) -> Iterator[Problem]:
    rules = _Rules(run)
    for number, raw in enumerate(run.results or (), 1):
        result = decode(raw, Result, f"result {number} of {tool}")
        if result.kind not in ("fail", "open", "review") or result.baseline_state == "absent":
            continue
        component, rule = rules.find(result)
        rule_id = (result.rule_id or result.rule.id or rule.id)[:_MAX_NAME]
        location = item(result.locations, 0) or Location()
        region = location.physical_location.region or Region()
        symbol = item(location.logical_locations, 0) or LogicalLocation()
        statuses = {each.status or "accepted" for each in result.suppressions or ()}
        yield Problem(
            tool=tool,
            rule=rule_id,
            message=_text(result.message, rule, component),
            severity=severity_of(
                tool, rule_id, rules.level(result, rule), result.properties, rule.properties
            ),
            help=(rule.help_uri or "")[:MAX_TEXT],
            place=place_of(location.physical_location.artifact_location, run),
            symbol=(symbol.fully_qualified_name or symbol.name)[:MAX_TEXT],
            line=_line(region),
            column=region.start_column,
            snippet=region.snippet.text.lstrip().partition("\n")[0][:MAX_TEXT] if region.snippet else "",
            is_suppressed=statuses == {"accepted"},
        )


class _Rules:
    """The rules of a run's driver and extensions, as its invocations configured them."""

    def __init__(self, run: Run) -> None:
        self._tool = run.tool
        components = (*(run.tool.extensions or ()), run.tool.driver)
        self._by_id = {rule.id: (each, rule) for each in components for rule in each.rules or ()}
        self._levels: dict[str, Level | None] = {}
        for invocation in run.invocations or ():
            for override in invocation.rule_configuration_overrides or ():
                named = override.descriptor
                _, rule = self._find(named.id, named.index, named.tool_component.index)
                self._levels[rule.id] = override.configuration.level

    def find(self, result: Result) -> tuple[Component, Rule]:
        index = max(result.rule_index, result.rule.index)
        return self._find(result.rule_id or result.rule.id, index, result.rule.tool_component.index)

    def level(self, result: Result, rule: Rule) -> Level:
        if result.kind != "fail":
            return result.level or "none"
        default = rule.default_configuration.level if rule.default_configuration else None
        return result.level or self._levels.get(rule.id) or default or "warning"

    def _find(self, rule_id: str, index: int, extension: int) -> tuple[Component, Rule]:
        component = item(self._tool.extensions, extension) or self._tool.driver
        if rule := item(component.rules, index):
            return component, rule
        parent = rule_id.rpartition("/")[0]  # `CA5350/md5` is a case of the rule `CA5350`.
        return self._by_id.get(rule_id) or self._by_id.get(parent) or (component, Rule(rule_id))


def _text(message: Message, rule: Rule, component: Component) -> str:
    stored = rule.message_strings.get(message.id) or component.global_message_strings.get(message.id)
    text = (message.text or (stored or rule.short_description or Message()).text)[:MAX_TEXT]
    if not message.arguments:
        return text  # Few tools double the braces of a message that has no placeholders.

    def filled(match: re.Match[str]) -> str:
        if not match[1]:
            return match[0][0]
        argument = item(message.arguments, int(match[1]))
        return match[0] if argument is None else argument[:MAX_TEXT]

    return _PLACEHOLDER.sub(filled, text, _MAX_PLACEHOLDERS)[:MAX_TEXT]


def _line(region: Region) -> int:
    """Ruff marks the whole file with an empty region at its start. The first line has no part in that."""
    is_whole_file = region.start_line == region.end_column == 1 and region.end_line <= 1
    return 0 if is_whole_file else max(region.start_line, 0)
