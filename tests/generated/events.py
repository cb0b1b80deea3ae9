"""docs/reference/events.md, from the event structs, their docstrings and the comments on their fields."""

from typing import Annotated, Literal, get_args, get_origin

import msgspec

from ops_agents.adapters import json_lines
from ops_bus import subjects
from ops_bus.events import codec
from ops_bus.events.base import Event
from ops_bus.events.runs import LegEvent
from ops_bus.events.turns import Measures
from ops_bus.subjects import Role
from tests.generated.markdown import about, bullets, codes, details, page, sentence
from tests.generated.source import field_comments


def parts_of(hint):
    yield hint
    if get_origin(hint) is not Literal:
        for part in get_args(hint)[: 1 if get_origin(hint) is Annotated else None]:
            yield from parts_of(part)


def structs_in(hint):
    """Measures are left out, since `emit` computes them."""
    kinds = (each for each in parts_of(hint) if isinstance(each, type) and issubclass(each, msgspec.Struct))
    return [each for each in kinds if not issubclass(each, Measures)]


def fields_of(kind):
    """Without those that every event, or every event about a run, has."""
    common = (LegEvent if issubclass(kind, LegEvent) else Event).__struct_fields__
    return [each for each in msgspec.structs.fields(kind) if each.name not in common]


def linked(field):
    inner = structs_in(field.type)
    return f"[`{field.name}`](#{inner[0].__name__.lower()})" if inner else f"`{field.name}`"


def names(fields):
    return ", ".join(f"**{linked(each)}**" if each.required else linked(each) for each in fields)


def remark(field, comment):
    parts = list(parts_of(field.type))
    values = [value for part in parts if get_origin(part) is Literal for value in get_args(part)]
    metas = [get_args(part)[1] for part in parts if get_origin(part) is Annotated]
    words = [comment, *(sentence(meta.description) for meta in metas if meta.description)]
    words += [f"One of {codes(dict.fromkeys(values))}."] if values else []
    return " ".join(filter(None, words))


def fields_text(kind):
    """All of its fields by name, then those of its own that the code explains."""
    comments = field_comments(kind)
    remarks = [
        (f"`{each.name}`", remark(each, comments[each.name]))
        for each in fields_of(kind)
        if each.name in comments
    ]
    listed = f" Fields: {names(fields_of(kind))}." if fields_of(kind) else ""
    return [about(kind) + listed, bullets(each for each in remarks if each[1])]


def objects_in(kinds):
    found = [inner for kind in kinds for field in fields_of(kind) for inner in structs_in(field.type)]
    return list(dict.fromkeys([*found, *objects_in(found)])) if found else []


def agent_event(kind):
    text, remarks = fields_text(kind)
    others = [role for role in kind.senders if role is not Role.AGENT]
    also = f" Also sent by: {', '.join(others)}." if others else ""
    return [f"**`{codec.tag_of(kind)}`**: {text}{also}", remarks]


def events_of(role):
    """Each is listed once, under the first of the roles that may send it."""
    return [kind for kind in codec.event_types() if min(kind.senders, key=list(Role).index) is role]


def reference():
    of_agents = events_of(Role.AGENT)
    return page(
        "Events",
        details(json_lines),
        "## What an agent can send",
        "Required fields are in bold.",
        "### About a run",
        about(LegEvent),
        *(block for kind in of_agents if issubclass(kind, LegEvent) for block in agent_event(kind)),
        "### Findings, challenges, tasks and messages",
        *(block for kind in of_agents if not issubclass(kind, LegEvent) for block in agent_event(kind)),
        "## Objects inside events",
        *(block for kind in objects_in(of_agents) for block in (f"### {kind.__name__}", *fields_text(kind))),
        "## What ops-console itself sends",
        about(Role),
        bullets((role, codes(map(codec.tag_of, events_of(role)))) for role in Role if role is not Role.AGENT),
        "## On the wire",
        details(subjects),
        *fields_text(codec.Batch),
    )
