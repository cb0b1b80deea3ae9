"""Every event can be decoded, and any other bytes give BadEvent and nothing else."""

import importlib
import pkgutil
from contextlib import suppress

import msgpack
import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ops_bus import events
from ops_bus.events import codec
from ops_bus.events.base import Event
from ops_bus.events.findings import FindingRaised
from ops_bus.events.runs import Heartbeat, TurnTaken
from ops_bus.events.turns import ToolCall, Turn

SAMPLES = [
    FindingRaised(title="Checkout returns 500", severity="high", evidence="é" * 40),
    Heartbeat(run="r", leg=2, elapsed=1.5),
    TurnTaken(run="r", turn=Turn(kind="tools", tools=(ToolCall(name="grep", args="x"),))),
]
BATCH = codec.encode_batch([codec.encode(event) for event in SAMPLES], "source", 7)

scalars = st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.text() | st.binary()
values = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=5
)


def assert_decodes_or_is_refused(body):
    with suppress(codec.BadEvent):
        assert type(codec.decode(body)) in codec.event_types()


@settings(max_examples=500)
@given(st.lists(st.tuples(st.integers(0, len(BATCH)), st.integers(0, 3), st.binary(max_size=5)), max_size=4))
def test_a_mangled_batch(edits):
    payload = bytearray(BATCH)
    for at, length, replacement in edits:
        payload[at : at + length] = replacement
    with suppress(codec.BadEvent):
        for body in codec.decode_batch(bytes(payload)).events:
            assert_decodes_or_is_refused(body)


@settings(max_examples=100)
@given(st.sampled_from(codec.event_types()), st.data())
def test_any_value_in_any_field(kind, data):
    names = st.sampled_from([field.name for field in msgspec.structs.fields(kind)])
    fields = data.draw(st.dictionaries(names, values, max_size=4))
    assert_decodes_or_is_refused(msgpack.packb({"type": codec.tag_of(kind), **fields}))


@pytest.mark.parametrize(
    "value",
    [b"\x91" * 200_000 + b"\x00", b"\xdd\xff\xff\xff\xff", b"\xdf\xff\xff\xff\xff", b"\xdb\xff\xff\xff\xff"],
    ids=["deep", "huge list", "huge map", "huge text"],
)
@pytest.mark.parametrize(("tag", "field"), [("finding", "unknown"), ("policy_applied", "policy")])
def test_a_bomb_is_refused(tag, field, value):
    with pytest.raises(codec.BadEvent):
        codec.decode(msgpack.packb({"type": tag, field: {"x": None}})[:-1] + value)


def test_a_bad_event_does_not_spoil_its_batch():
    bodies = [codec.encode(SAMPLES[0]), msgpack.packb({"type": "from_the_future"}), codec.encode(SAMPLES[1])]
    first, unknown, last = codec.decode_batch(codec.encode_batch(bodies)).events
    assert [codec.decode(first), codec.decode(last)] == SAMPLES[:2]
    with pytest.raises(codec.BadEvent, match="from_the_future"):
        codec.decode(unknown)


def test_no_family_of_events_is_left_out():
    names = [each.name for each in pkgutil.walk_packages(events.__path__, "ops_bus.events.")]
    members = [member for name in names for member in vars(importlib.import_module(name)).values()]
    kinds = {each for each in members if isinstance(each, type) and issubclass(each, Event)}
    assert {kind for kind in kinds if codec.tag_of(kind) != kind.__name__} == set(codec.event_types())
