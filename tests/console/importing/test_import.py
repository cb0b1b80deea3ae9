import gzip
import json
import pkgutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ops_agents.intake import Intake
from ops_bus.config.schema import Config
from ops_console.importing import formats, recording
from ops_console.importing.importer import Importer
from ops_console.queries.nights import span_tonight
from ops_console.report.building import build_report
from ops_console.rules.inbox import InboxMessage
from ops_console.rules.incidents import Incident
from ops_console.rules.runs.rows import Run
from tests.support.commands import cli
from tests.support.history import import_into
from tests.support.timeline import Timeline


def line(run_id, text="All done.", **more):
    call = {"name": "ls", "args": {"path": "."}, "result": "a.txt"}
    turns = [{"text": "", "tools": [call]}, {"text": text, "after_user": True, "tools": []}]
    return json.dumps({"id": run_id, "turns": turns, **more}).encode() + b"\n"


CLEAN = line("shop/1") + line("shop/2")


@pytest.fixture
def saved(tmp_path):
    def save(content, name="runs.jsonl"):
        path = tmp_path / "in" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return path

    return save


def runs_of(timeline):
    return [(run.id, run.agent, run.state, run.turns, run.tool_calls) for run in timeline.rows(Run)]


@pytest.mark.parametrize(
    "content",
    [CLEAN, gzip.compress(CLEAN), b"\xef\xbb\xbf" + CLEAN, CLEAN.replace(b"\n", b"\r\n\r\n"), CLEAN.strip()],
    ids=["plain", "gzip", "bom", "crlf", "no last newline"],
)
def test_recorded_runs_are_recognised_by_content(saved, content):
    timeline = Timeline()
    assert import_into(timeline, saved(content, "anything.txt")).skipped == 0
    assert runs_of(timeline) == [("shop/1", "shop", "unknown", 2, 1), ("shop/2", "shop", "unknown", 2, 1)]


def test_importing_twice_adds_nothing_not_even_to_the_log(saved):
    timeline, path = Timeline(), saved(CLEAN + line("stuck", "ab" * 5000))
    import_into(timeline, path)
    clock = timeline.world.clock
    summary = import_into(timeline, path)
    assert (summary.turns, summary.new_turns, timeline.world.clock) == (6, 0, clock)


def recorded(*turns):
    """A run with the id `shop/1`. A turn is its text, or its calls as pairs of arguments and result."""
    turns = [
        {"text": each}
        if isinstance(each, str)
        else {"tools": [{"name": "ls", "args": args, "result": result} for args, result in each]}
        for each in turns
    ]
    return json.dumps({"id": "shop/1", "turns": turns}).encode() + b"\n"


FIRST = recorded("Hello.", [("a", "1")])
OTHERS = {
    "text": recorded("Hi.", [("a", "1")], "More.", "Done."),
    "arguments": recorded("Hello.", [("b", "1")], "More.", "Done."),
    "result": recorded("Hello.", [("a", "2")], "More.", "Done."),
}


def sizes(timeline):
    return sorted((run.id.partition("~")[:2], run.agent, run.turns) for run in timeline.rows(Run))


BOTH = [(("shop/1", ""), "shop", 2), (("shop/1", "~"), "shop", 4)]


@pytest.mark.parametrize("difference", OTHERS)
@pytest.mark.parametrize("at_once", [True, False])
def test_two_runs_with_one_id_are_both_kept_and_neither_is_added_twice(saved, difference, at_once):
    timeline, other = Timeline(), OTHERS[difference]
    for content in [FIRST + other] if at_once else [FIRST, other]:
        import_into(timeline, saved(content))
    assert sizes(timeline) == BOTH
    timeline.configure("[record]\ntext = false")
    assert import_into(timeline, saved(other + FIRST)).new_events == 0


def test_each_of_two_runs_with_one_id_grows_by_its_own_rest(saved):
    timeline = Timeline()
    import_into(timeline, saved(recorded("A", [("a", None)]) + recorded("B")))
    grown = recorded("B", "C") + recorded("A", [("a", "1"), ("b", "2")], "Done.")
    assert import_into(timeline, saved(grown)).new_turns == 2
    assert sorted((run.turns, run.tool_calls) for run in timeline.rows(Run)) == [(2, 0), (3, 2)]


@pytest.mark.parametrize("difference", ["text", "arguments"])
def test_a_namesake_of_a_queued_run_is_refused_and_a_second_import_keeps_it(saved, difference):
    timeline, other = Timeline(), saved(OTHERS[difference], "other.jsonl")
    queued = list(Importer(timeline.commit(), Intake(Config()), lambda _: None).events([other]))
    import_into(timeline, saved(FIRST))
    assert "import this one again" in [timeline.operator(event) for event in queued][-2]
    assert sizes(timeline) == BOTH[:1]
    record = timeline.commit()
    report = build_report(record, span_tonight(record, timeline.now), timeline.now)
    assert "import this one again" in repr(report.blind_spots)
    import_into(timeline, other)
    assert sizes(timeline) == BOTH


def test_importing_fires_twice_adds_nothing(saved):
    fire = {"event_id": "e1", "scar_id": "tests-first", "timestamp": "2026-12-01T03:00:00Z"}
    timeline, path = Timeline(), saved(json.dumps(fire).encode())
    summaries = [import_into(timeline, path) for _ in range(2)]
    assert [(each.fires, each.new_events) for each in summaries] == [(1, 1), (1, 0)]


def test_an_imported_loop_is_an_incident_that_alerts_and_nudges_no_one(saved):
    timeline = Timeline("[loops]\nstop = true")
    import_into(timeline, saved(line("stuck", "ab" * 5000, label="healthy") + line("fine", label="stuck")))
    assert [(each.kind, each.run, each.state) for each in timeline.rows(Incident)] == [
        ("loop", "stuck", "history")
    ]
    assert timeline.rows(InboxMessage) == []


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (line("torn")[:40], "not JSON"),
        (b"[1, 2]", "not a JSON object"),
        (b"null", "not a JSON object"),
        (b'{"id": "x", "turns": [{"text": 3}]}', "`$.turns[0].text`"),
        (b'{"turns": []}', "missing required field `id`"),
        (b'{"id": "\xff", "turns": []}', "not JSON"),
        (b"[" * 100_000, "200 levels"),
        (line("huge", "x" * 2**21).strip(), "limit of 1,048,576 bytes"),
    ],
    ids=["torn", "array", "null", "type", "no id", "encoding", "nesting", "size"],
)
def test_a_bad_line_is_named_and_skipped_and_the_good_ones_are_kept(saved, monkeypatch, bad, cause):
    monkeypatch.setattr(recording, "MAX_RECORD_BYTES", 2**20)
    timeline, path = Timeline(), saved(line("a") + bad + b"\n" + line("b"))
    (problem,) = import_into(timeline, path).skipped_lines
    assert problem.startswith(f"{path}:2: ")
    assert cause in problem
    assert [run.id for run in timeline.rows(Run)] == ["a", "b"]


def test_half_a_character_costs_no_run(saved):
    timeline = Timeline()
    assert import_into(timeline, saved(line("cut", "cut in an emoji \ud83d"))).skipped == 0
    assert timeline.get(Run, "cut").turns == 2


def test_a_torn_archive_gives_what_it_holds(saved):
    packed = gzip.compress(b"".join(line(f"run-{number}") for number in range(500)))
    summary = import_into(Timeline(), saved(packed[: len(packed) // 2]))
    assert 50 < summary.runs < 500
    assert "cannot be unpacked" in summary.skipped_lines[-1]


def test_a_folder_is_searched_and_other_files_in_it_are_passed_over(saved):
    saved(line("a"), "deep/down/a.jsonl")
    saved(b"\x89PNG\0\0", "picture.png")
    summary = import_into(Timeline(), saved(line("b")).parent)
    assert (summary.files, summary.other_files, summary.errors) == ({"recorded runs": 2}, 1, [])


@given(st.integers(0, len(CLEAN)), st.integers(0, 30), st.binary(max_size=8), st.booleans())
def test_no_damage_crashes_the_import_or_loses_the_run_before_it(tmp_path, place, cut, junk, packed):
    content, path = line("first") + CLEAN[:place] + junk + CLEAN[place + cut :], tmp_path / "damaged"
    path.write_bytes(gzip.compress(content) + junk if packed else content)
    timeline = Timeline()
    import_into(timeline, path)
    assert timeline.get(Run, "first").turns == 2


def test_with_no_service_the_import_says_that_it_is_queued(saved):
    result = cli("import", "--json", str(saved(CLEAN + b"{torn")), status=None)
    summary = json.loads(result.stdout)
    assert (result.exit_code, summary["applied"], summary["turns"], summary["skipped"]) == (0, False, 4, 1)
    assert "Queued" in result.stderr
    assert "runs.jsonl:3: not JSON" in result.stderr


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "empty"), (b"id,turns\n", "JSON"), (b'{"a": 1}\n', "not of a known format")]
)
def test_a_file_of_no_known_format_is_bad_input(saved, content, cause):
    result = cli("import", str(saved(content)), status=None)
    assert result.exit_code == 2
    assert cause in result.stderr


def test_no_format_is_left_out_of_the_list():
    modules = pkgutil.iter_modules(formats.__path__, f"{formats.__name__}.")
    assert {each.__name__ for each in formats.FORMATS} == {each.name for each in modules}
