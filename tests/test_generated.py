"""The generated files are current, and the reference describes everything."""

import pytest

from ops_bus.events import codec
from ops_bus.subjects import Role
from ops_console.cli import main
from ops_console.queries import agents
from ops_console.queries.views import states_of
from ops_console.rules.challenges.rows import Challenge, Claim, Review
from ops_console.rules.findings.rows import Finding
from ops_console.rules.incidents import Incident
from ops_console.rules.runs.rows import RUN_STATES
from ops_console.rules.schedules.sensors import Sensor
from ops_console.rules.tasks.rows import Task
from tests.generated import events, states
from tests.generated.commands import commands_below
from tests.generated.files import GENERATED
from tests.generated.markdown import Undescribed, about, described
from tests.generated.source import field_comments, value_comments
from tests.support.paths import ROOT

STATES = {"Runs": RUN_STATES, "Agents": agents.STATES} | {
    f"{kind.__name__}s": states_of(kind)
    for kind in (Finding, Challenge, Claim, Review, Task, Sensor, Incident)
}
# Fields of agents' events that their name, or the event's docstring, explains. Any other needs a comment.
PLAIN = {
    *(
        "run",
        "leg",
        "scope",
        "host",
        "pid",
        "at",
        "id",
        "name",
        "model",
        "reason",
        "text",
        "title",
        "subject",
    ),
    *("key", "value", "method", "counts", "cause", "error", "detail", "exit_status", "pause", "question"),
    *("session", "transcript", "cli", "message", "hook", "target", "challenge", "review", "task", "lease"),
    *("args", "cache_read", "cache_write", "output", "concede", "measures"),
}


@pytest.mark.parametrize("name", GENERATED)
def test_the_file_is_current_and_nothing_in_it_lacks_a_description(name):
    assert (ROOT / name).read_text() == GENERATED[name](), "run `make generated`"


@pytest.mark.parametrize("text", [None, "", " \n"])
def test_a_missing_description_is_refused_by_name(text):
    with pytest.raises(Undescribed, match="--limit"):
        described("--limit", text)


def test_no_other_page_is_in_the_reference():
    assert {str(page.relative_to(ROOT)) for page in (ROOT / "docs/reference").iterdir()} <= set(GENERATED)


def test_every_help_has_examples():
    assert [path for path, each in commands_below(main) if "ops-console " not in (each.epilog or "")] == []


def test_every_event_has_a_docstring():
    assert all(map(about, codec.event_types()))


def test_every_field_that_an_agent_sends_is_plain_or_explained():
    kinds = events.events_of(Role.AGENT)
    assert [
        f"{kind.__name__}.{field.name}"
        for kind in [*kinds, *events.objects_in(kinds)]
        for field in events.fields_of(kind)
        if field.name not in PLAIN
        and not events.structs_in(field.type)
        and not events.remark(field, field_comments(kind).get(field.name, ""))
    ] == []


@pytest.mark.parametrize("title", STATES)
def test_every_state_is_listed(title):
    listed = [state for place in states.SECTIONS[title] for state in value_comments(*place)]
    assert sorted(listed) == sorted(STATES[title])
