import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import inspect

from ops_bus import credentials
from ops_bus.events import codec
from ops_bus.events.base import Event
from ops_bus.events.findings import FindingRaised
from ops_bus.events.masking import masked, masked_arguments
from ops_bus.events.runs import LegEnded, SessionSeen
from ops_bus.events.tasks import MAX_SUBJECT, Listing, TaskAdded, TaskListed
from ops_bus.events.watch import PolicyApplied, RowRestored
from ops_bus.ids import content_id

TOKEN = "ghp" + "_Zq7Xw3Lk9Pm2Vn8Rt5Yb1Hc6"


def filled(shape, text):
    """A value of this type with `text` wherever any text may stand."""
    match shape:
        case inspect.StructType():
            return shape.cls(**{field.name: filled(field.type, text) for field in shape.fields})
        case inspect.UnionType():
            return filled(min(shape.types, key=lambda each: not isinstance(each, inspect.StrType)), text)
        case inspect.StrType():
            return "name" if (shape.pattern or "").startswith("^") else text
        case inspect.AnyType():
            return text
        case inspect.VarTupleType():
            return (filled(shape.item_type, text),)
        case inspect.DictType():
            return {text: filled(shape.value_type, text)}
        case inspect.LiteralType():
            return shape.values[-1]
        case inspect.Metadata():
            return filled(shape.type, text)
    return {inspect.BoolType: True, inspect.BytesType: b""}.get(type(shape), 1)


@pytest.mark.parametrize("kind", sorted(set(codec.event_types()) - {PolicyApplied, RowRestored}, key=str))
def test_no_field_of_any_event_carries_a_secret_and_the_event_stays_valid(kind):
    credentials.learn({"Wq4 known value": "$PIN"})
    event = filled(inspect.type_info(kind), f"\x1b[1m{TOKEN} Wq4 known value \ud83d")
    body = codec.encode(event)
    assert b"Zq7" not in body and b"Wq4" not in body and b"\x1b[" not in body
    assert masked(codec.decode(body)) == masked(event)


def test_a_field_that_nobody_has_listed_is_masked():
    class Novel(Event):
        remarks: dict[str, tuple[str, ...]]

    assert masked(Novel(remarks={"a": ("password=hunter2",)})).remarks == {"a": ("password=[masked]",)}


def test_enums_ids_and_paths_survive_what_only_looks_like_a_secret():
    credentials.learn({"failed": "$A", "nightly": "$B"})
    run = "sk-learn-nightly-training-token:2027"
    ended = masked(LegEnded(run=run, outcome="failed", reason="nightly failed"))
    assert (ended.run, ended.outcome, ended.reason) == (run, "failed", "$B $A")
    for event in (
        SessionSeen(run=run, session=run, cli="codex", transcript=f"/home/nightly/{run}.jsonl"),
        TaskListed(source="nightly", task=run, listing=Listing(subject="Renew it", state="failed")),
    ):
        assert masked(event) is event


@given(st.lists(st.from_regex(r"[a-z0-9]{8,12}", fullmatch=True), min_size=2, max_size=2, unique=True))
def test_names_that_differ_only_in_a_secret_stay_different_and_each_stays_the_same(passwords):
    names = [f"https://bot:{each}@example.org token" for each in passwords]
    for field, make in (
        ("key", lambda name: FindingRaised(title="t", key=name)),
        ("scope", lambda name: FindingRaised(title="t", scope=name)),
        ("run", lambda name: FindingRaised(title="t", run=name)),
        ("subject", lambda name: TaskAdded(subject=name)),
    ):
        one, other = (masked(make(name)) for name in names)
        assert one != other and one == masked(make(names[0])) == masked(one)
        assert passwords[0] not in getattr(one, field)


def test_a_question_and_a_parent_name_a_key_as_its_event_did():
    key = masked(FindingRaised(title="t", key=TOKEN)).key
    assert key == f"[masked] {content_id('key', TOKEN)}"
    assert masked_arguments({"key": TOKEN, "scope": TOKEN, "place": 3}) == {
        "key": key,
        "scope": key,
        "place": 3,
    }
    assert masked(TaskAdded(subject="s", parent=TOKEN)).parent == key


def test_colour_makes_no_other_key():
    assert masked(FindingRaised(title="t", key="\x1b[1mdisk\x1b[0m")).key == "disk"


@given(st.integers(0, 30), st.sampled_from(["", "k"]))
def test_a_mask_never_makes_a_field_too_long(spare, key):
    event = masked(TaskAdded(subject=("token=abcd " * 200)[: MAX_SUBJECT - spare], key=key))
    assert codec.decode(codec.encode(event)) == event
