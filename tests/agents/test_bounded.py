import io
import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ops_agents import bounded
from ops_agents.bounded import MAX_DEPTH, MAX_VALUES, PastLimit, checked_json, numbered_lines

TRICKY = st.text(st.sampled_from([*'\\"[]{},ud83', "\ud83d", "\ude00", "🙂"]), max_size=12)


@given(TRICKY)
def test_half_a_character_becomes_a_question_mark_and_all_else_stays(text):
    written = json.dumps(text)
    assert (
        msgspec.json.decode(checked_json(written.encode()))
        == json.loads(written).encode(errors="replace").decode()
    )


@given(TRICKY, st.sampled_from([(b"[%s,", b"]"), (b'{"a":%s,"b":', b"}")]))
def test_the_limit_on_nesting_is_exact_whatever_the_strings_hold(text, marks):
    def nested(depth):
        return marks[0] % json.dumps(text).encode() * depth + b"1" + marks[1] * depth

    assert msgspec.json.decode(checked_json(nested(MAX_DEPTH)))
    with pytest.raises(PastLimit, match="200 levels"):
        checked_json(nested(MAX_DEPTH + 1))


@pytest.mark.parametrize("value", [b"0", b"{}", b'""'])
def test_too_many_values_are_refused(value):
    with pytest.raises(PastLimit, match="1,000,000 values"):
        checked_json(b"[%s]" % b",".join([value] * (MAX_VALUES + 1)))


def test_commas_and_brackets_in_a_string_are_no_values():
    data = json.dumps({"a": '{"b": [1,' * MAX_VALUES}).encode()
    assert checked_json(data) == data


def test_a_long_line_is_given_before_it_ends_and_an_endless_one_ends_the_reading(monkeypatch):
    monkeypatch.setattr(bounded, "ENDLESS", 100)
    file = io.BytesIO(b"a\n\n" + b"b" * 50 + b"\nc\n" + b"d" * 200)
    lines = numbered_lines(file, 4)
    assert [next(lines), next(lines), file.tell()] == [(1, b"a\n"), (3, b"bbbbb"), 8]
    assert [next(lines), next(lines)] == [(4, b"c\n"), (5, b"ddddd")]
    with pytest.raises(PastLimit, match="line 5 has no end"):
        next(lines)
