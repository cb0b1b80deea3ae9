"""Comparing a backup with a home, and restoring it."""

import pytest

from ops_bus.config.schema import config_from
from ops_bus.events.findings import ChallengeRaised, FindingRaised
from ops_bus.events.history import RunImported, TurnImported
from ops_bus.events.labels import HookFired, LabelGiven, LabellersRan
from ops_bus.events.runs import Heartbeat, LegEnded, TurnTaken
from ops_bus.events.tasks import TaskAdded
from ops_bus.events.watch import IncidentAcknowledged
from ops_bus.home import HOME_VARIABLE, Home
from ops_console.backup.copies import create_backup, open_backup
from ops_console.backup.restoring import restore
from ops_console.replay.running import replay
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.findings.rows import Finding
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import Label, by_hand
from ops_console.rules.notify.rows import Parcel
from ops_console.rules.runs.rows import Run
from ops_console.rules.schedules.agents import MissedRun
from ops_console.rules.tasks.lists import TaskList
from ops_console.rules.tasks.rows import Task
from ops_console.rules.watch.nights import Night
from tests.support.commands import cli, cli_json
from tests.support.history import stored_labels
from tests.support.task_lists import import_list
from tests.support.timeline import Timeline, writer_to
from tests.support.turns import measure_turn


@pytest.fixture
def other(tmp_path):
    """A second home, with a run of its own."""
    timeline = Timeline(path=tmp_path / "other" / "record.db")
    timeline.home = Home.at(tmp_path / "other")
    timeline.agent("site", LegEnded(run="its-own", outcome="done"))
    return timeline


def labelled(timeline, fire, rank, value="error_prevented"):
    timeline.operator(
        HookFired(id=fire, hook="h"), LabelGiven(target=fire, value=value, rank=rank, producer=rank)
    )


def backed_up(timeline, home):
    timeline.commit()
    return create_backup(home)


def merged(other, path, write=None):
    other.commit()
    return restore(other.home, path, write or writer_to(other))


def test_a_diff_counts_what_was_added_changed_and_lost(timeline, home):
    labelled(timeline, "a", "auto")
    first = backed_up(timeline, home)
    labelled(timeline, "a", "specialized")
    labelled(timeline, "b", "auto")
    second = backed_up(timeline, home)
    forward = cli_json("backup", "diff", first, second)
    assert (forward["records"]["added"], forward["labels"]["added"], forward["labels"]["changed"]) == (
        1,
        1,
        1,
    )
    assert cli_json("backup", "diff", first) == forward
    backward = cli_json("backup", "diff", second, first, status=1)
    assert (backward["records"]["lost_ids"], backward["labels"]["lost_ids"]) == (["b"], ["a", "b"])
    assert "Lost labels: a, b" in cli("backup", "diff", second, first, status=1).stdout


def test_a_restore_keeps_the_higher_rank_and_a_second_one_writes_nothing(timeline, home, other):
    for fire, here, there in [("up", "specialized", "auto"), ("down", "auto", "manual")]:
        labelled(timeline, fire, here)
        labelled(other, fire, there, "false_positive")
    labelled(timeline, "new", "manual")
    path = backed_up(timeline, home)
    other.wait(60)
    done = merged(other, path)
    assert (done.labels.restored, done.labels.already_present, done.records.restored) == (2, 1, 1)
    assert all(other.get(Label, fire) == timeline.get(Label, fire) for fire in ("up", "new"))
    assert other.get(Label, "down").rank == "manual"
    position = other.world.position
    assert merged(other, path).labels.already_present == 3 and other.world.position == position


def test_the_report_notices_a_write_that_went_wrong(timeline, home, other):
    for fire in "abc":
        labelled(timeline, fire, "specialized")

    def faulty(events):
        events = list(events)
        labels = {event.target: event for event in events if isinstance(event, LabelGiven)}
        forged = LabelGiven(target="b", value="false_positive", rank="manual", at=0)
        return writer_to(other)([labels["a"], labels["a"], forged] if labels else events)

    labels = merged(other, backed_up(timeline, home), faulty).labels
    assert (labels.lost_ids, labels.invented, labels.duplicated) == (["c"], 1, 1)


def test_work_in_progress_comes_back_at_rest_and_alerts_no_one(timeline, home, other):
    timeline.agent(
        "site", Heartbeat(run="open"), LegEnded(run="bad", outcome="failed"), TaskAdded(subject="Fix")
    )
    timeline.agent("site", *(FindingRaised(title=name, key=name) for name in "abcd"))
    timeline.agent("critic", ChallengeRaised(target=timeline.rows(Finding)[0].id, question="Sure?"))
    other.agent("site", *(FindingRaised(title=name, key=name, severity="high") for name in "yz"))
    assert merged(other, backed_up(timeline, home)).records.is_clean
    other.restart()
    other.wait("5m")
    assert other.get(Run, "open").state == "unknown"
    states = [[row.state for row in other.rows(kind)] for kind in (Incident, Challenge, Task)]
    assert states == [["closed"], ["unanswered"], ["blocked"]]
    assert other.commit().count_by_state(Finding) == {"admitted": 3, "waiting": 2, "held": 1}


def test_a_restored_incident_does_not_swallow_the_next_of_its_cause(timeline, home, other):
    failure = LabellersRan(failures={"mine": "it broke"})
    timeline.service(failure)
    merged(other, backed_up(timeline, home))
    other.service(failure)
    assert [incident.state for incident in other.rows(Incident)] == ["closed", "open"]


def test_a_new_episode_does_not_take_the_id_and_label_of_a_restored_one(timeline, home, other):
    def episode(where):
        where.service(LabellersRan(failures={"mine": "it broke"}), LabellersRan())
        where.operator(IncidentAcknowledged(incident=where.rows(Incident, state="cleared")[0].id))

    for where in (timeline, timeline, other):
        episode(where)
    merged(other, backed_up(timeline, home))
    episode(other)
    assert len(other.rows(Incident)) == 3


def test_the_first_incidents_of_one_cause_in_two_homes_stay_two(timeline, home, other):
    other.wait(60)
    for where in (timeline, other):
        where.service(LabellersRan(failures={"mine": "it broke"}))
    (first,) = timeline.rows(Incident)
    timeline.operator(LabelGiven(target=first.id, value="real", rank="manual"))
    path = backed_up(timeline, home)
    done = merged(other, path)
    assert (done.records.restored, done.labels.restored) == (1, 1)
    assert done.records.is_clean and done.labels.is_clean
    restored, own = other.rows(Incident)
    assert (restored.at, own.id, own.state) == (first.at, first.id, "open")
    assert [label.id for label in other.rows(Label)] == [restored.id]
    assert merged(other, path).records.restored == 0


def test_lists_come_back_and_their_tasks_stay_apart_from_the_homes_own(timeline, home, other, tmp_path):
    site = "id,subject,parent\n1,Mend the site,\n2,Mend the form,1\n"
    import_list(timeline, tmp_path / "site.csv", site)
    import_list(other, tmp_path / "infra.csv", "id,subject\n1,Drop the database\n")
    done = merged(other, backed_up(timeline, home))
    assert (done.lists, done.tasks_blocked, done.records.is_clean) == (["site"], 2, True)
    assert other.get(TaskList, "site").path == str(tmp_path / "site.csv")
    assert (other.get(Task, "2").state, other.get(Task, "2").parent) == ("blocked", "site:1")
    assert import_list(other, tmp_path / "site.csv", site) == []
    states = {task.id: task.state for task in other.rows(Task)}
    assert states == {"1": "open", "site:1": "waiting", "2": "open"}


@pytest.fixture
def backlogs(other, tmp_path):
    """Two files that get one name. The second home begins later."""
    other.wait(60)
    for name in ("web", "infra"):
        (tmp_path / name).mkdir()
    return tmp_path / "web" / "backlog.csv", tmp_path / "infra" / "backlog.csv"


@pytest.mark.parametrize("subject", ["Order disks", "Fix login"])
def test_two_files_with_one_name_stay_two_lists(timeline, home, other, backlogs, subject):
    web, infra = backlogs
    import_list(timeline, web, "id,title,status\n1,Fix login,open\n2,Update docs,open\n3,Launch,done\n")
    import_list(other, infra, own := f"id,title,status\n1,{subject},done\n")
    done = merged(other, backed_up(timeline, home))
    assert (done.lists, done.records.restored, done.records.is_clean) == (["backlog-2"], 3, True)
    assert [other.get(TaskList, each).path for each in ("backlog", "backlog-2")] == [str(infra), str(web)]
    assert other.get(Task, "3").reason == "done in list backlog-2"
    import_list(other, infra, own)
    import_list(other, web.with_stem("backlog-2"), web.read_text())
    states = {task.id: (task.state, task.source) for task in other.rows(Task)}
    assert states == {
        "1": ("done", "backlog"),
        "backlog-2:1": ("open", "backlog-2"),
        "2": ("open", "backlog-2"),
        "3": ("done", "backlog-2"),
    }


def test_a_renamed_list_is_restored_once(timeline, home, other, backlogs):
    import_list(timeline, backlogs[0], "id,title\n1,Fix login\n")
    import_list(other, backlogs[1], "id,title\n1,Order disks\n")
    merged(other, path := backed_up(timeline, home))
    position = other.world.position
    assert (merged(other, path).records.already_present, other.world.position) == (1, position)


def test_a_list_that_has_moved_is_not_registered_twice(timeline, home, other, backlogs):
    for where, path in zip((timeline, other), backlogs, strict=True):
        import_list(where, path, "id,title\n1,Fix login\n")
    backlogs[0].unlink()
    done = merged(other, backed_up(timeline, home))
    assert (done.lists, done.records.already_present) == ([], 1)


def test_a_file_that_has_been_given_other_tasks_loses_none(timeline, home, other, backlogs):
    import_list(timeline, backlogs[0], "id,title,status\n1,Fix login,done\n")
    import_list(other, backlogs[0], "id,title\n1,Order disks\n")
    merged(other, backed_up(timeline, home))
    assert {task.id: task.subject for task in other.rows(Task)} == {
        "1": "Order disks",
        "backlog:1": "Fix login",
    }


def test_missed_runs_come_back(timeline, home, other):
    timeline.configure('[agents.a]\nevery = "1m"\ngrace = "10s"')
    timeline.wait("80s")
    merged(other, backed_up(timeline, home))
    assert [each.agent for each in other.rows(MissedRun)] == ["a"]


def test_past_nights_come_back_seen_and_tonight_stays_the_home_s_own(timeline, home, other):
    timeline.agent("site", FindingRaised(title="Down"))
    timeline.end_night()
    other.sleep("10d")
    other.wait(1)
    (tonight,) = other.commit().open(Night)
    other_nights = {night.id for night in other.rows(Night)}
    timeline.wait(1)
    timeline.end_night()
    merged(other, backed_up(timeline, home))
    returned = [night.state for night in other.rows(Night) if night.id not in other_nights]
    assert returned == ["acknowledged"] and other.record.open(Night) == [tonight]
    assert [parcel.state for parcel in other.rows(Parcel) if parcel.kind == "finding"] == ["kept"]


def test_an_undated_import_keeps_its_day(timeline, home, other):
    turn = measure_turn("text", text="I will try again. " * 300)
    timeline.operator(RunImported(run="old", agent="site"), TurnImported(run="old", id="1", turn=turn))
    other.sleep("40d")
    assert merged(other, backed_up(timeline, home)).records.is_clean
    assert other.rows(Incident) == timeline.rows(Incident)
    assert other.get(Run, "old") == timeline.get(Run, "old")


def test_a_restored_loop_is_judged_by_its_scores(timeline, home, other):
    turn = measure_turn("text", text="I will try again. " * 300)
    timeline.agent("site", TurnTaken(run="live", turn=turn))
    assert merged(other, backed_up(timeline, home)).runs_without_events == 1
    blind = config_from({"loops": {"compression": 0, "text_copies": 0}})
    assert [case.run for case in replay(other.record, other.world.policy).kept] == ["live"]
    assert [case.run for case in replay(other.record, blind).lost] == ["live"]


def test_a_restore_never_removes_the_backup_that_it_reads(timeline, home):
    home.config.write_text("[audit]\nkeep_backups = 1\n")
    labelled(timeline, "a", "auto")
    timeline.commit()
    path = [create_backup(home, "audit") for _ in range(2)][-1]
    restore(home, path, writer_to(timeline))
    assert path.exists()


def test_a_replay_judges_restored_imports_and_says_that_it_cannot_judge_the_rest(timeline, home, other):
    turn = measure_turn("text", text="I will try again. " * 300)
    timeline.operator(RunImported(run="old", agent="site"), TurnImported(run="old", id="1", turn=turn))
    timeline.agent("site", LegEnded(run="bad", outcome="failed"))
    timeline.operator(*(by_hand(incident.id, "real") for incident in timeline.rows(Incident)))
    assert merged(other, backed_up(timeline, home)).labels.restored == 2
    diff = replay(other.record, other.world.policy)
    assert [case.run for case in diff.kept] == ["old"]
    assert [(case.run, "restored from a backup" in case.doubt) for case in diff.endangered] == [("bad", True)]


@pytest.mark.parametrize("remains", [None, b"", b"garbage" * 1000])
def test_an_empty_or_damaged_home_is_rebuilt_with_its_log(timeline, home, tmp_path, monkeypatch, remains):
    labelled(timeline, "a", "specialized")
    path = backed_up(timeline, home)
    new = Home.at(tmp_path / "new")
    if remains is not None:
        new.folder.mkdir()
        new.database.write_bytes(remains)
    monkeypatch.setenv(HOME_VARIABLE, str(new.folder))
    done = cli_json("backup", "restore", path)
    assert (done["how"], done["labels"]["restored"], done["records"]["restored"]) == ("rebuilt", 1, 1)
    assert remains is None or (new.folder / done["previous"]).read_bytes() == remains
    with open_backup(new.database) as rebuilt:
        assert stored_labels(rebuilt) == stored_labels(timeline.record)
        assert list(rebuilt.entries()) == list(timeline.record.entries())


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: b"text" * 99, lambda data: data[:9000]])
def test_a_file_that_is_no_whole_backup_is_refused(timeline, home, tmp_path, damage):
    bad = tmp_path / "bad.db"
    bad.write_bytes(damage(backed_up(timeline, home).read_bytes()))
    for action in ("restore", "diff"):
        assert "bad.db is not a usable backup" in cli("backup", action, bad, status=2).stderr
