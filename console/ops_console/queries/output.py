"""A run's output: the file that its host keeps, or else what reached the bus."""

import os
import socket
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from ops_agents.output.file import Kept, read_kept, remark
from ops_agents.output.folder import files_by_run, path_of
from ops_bus.events.history import TurnImported
from ops_bus.events.runs import LegEnded, Nudged, ToolUsed, TurnTaken
from ops_bus.events.turns import ToolCall
from ops_bus.home import Home
from ops_bus.masking import mask
from ops_console.queries.runs import events_of, legs_of
from ops_console.rules.runs.rows import Run, Session
from ops_console.store.record import Record
from ops_console.text import one_line, strip_controls

_TOLD = ("turn", "turn_imported", "tool", "nudged", "leg_ended")
_TRANSCRIPTS_NAMED = 3
_LONGEST_NOTE = 2000


class Output(NamedTuple):
    """A run's output, or what it has gained. Every text is masked, and has no controls but line breaks."""

    text: str  # Whole lines. One of ours says where some is left out, and how much.
    unfinished: str  # The line after them, such as a progress bar. It comes again, until it is whole.
    source: Literal["file", "record"]
    note: str  # A sentence on where the rest is, if there is more.
    left_out: int  # Bytes, from the middle of a file.
    position: int  # Where `text` ends, in its source.


def output_of(
    home: Home, record: Record, run: Run, after: Output | None = None, *, raw: bool = False
) -> Output:
    """All of it, or only what has come `after` an earlier answer. If the source is another, it starts anew.

    An agent CLI's JSON stream is given as its words, calls and results, unless `raw`.
    """
    kept = read_kept(path_of(home, run.id))
    if kept is None and after and after.source == "file":  # It has just aged out.
        return after._replace(text="", unfinished="")
    if kept is None or not (kept.head or kept.tail or (after and after.source == "file")):
        text = strip_controls("".join(_recorded(record, run)))
        start = after.position if after else 0
        return Output(text[start:], "", "record", _why_no_file(record, run, kept, text), 0, len(text))
    lines, unfinished, position = kept.since(after.position if after and after.source == "file" else 0)
    text = _shown(record, run.id, lines, raw=raw)
    last = strip_controls(unfinished.decode(errors="replace"))
    return Output(text, last, "file", _besides_file(record, run, kept), kept.left_out, position)


def kept_text(home: Home, record: Record, run_id: str) -> str:
    """All that this host's file has of a run, as `output_of` gives it. Empty if there is none."""
    lines, unfinished, _ = (read_kept(path_of(home, run_id)) or Kept(run_id)).since(0)
    if unfinished:
        lines += unfinished + b"\n"
    return _shown(record, run_id, lines, raw=False)


def kept_stamp(home: Home, run_id: str) -> str:
    """It changes whenever the run's file does, and is empty if there is none. It costs one `stat`."""
    with suppress(OSError):
        return _stamp(path_of(home, run_id).stat())
    return ""


def kept_stamps(home: Home) -> dict[str, str]:
    """The `kept_stamp` of each run that has a file on this host. The record may not know the run yet."""
    return {run_id: _stamp(status) for run_id, status in files_by_run(home).items()}


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_mtime_ns}/{status.st_size}"


def _shown(record: Record, run_id: str, lines: bytes, *, raw: bool) -> str:
    text = lines.decode(errors="replace")
    if not raw and "{" in text and (names := {each.cli for each in record.rows(Session, parent=run_id)}):
        from ops_agents.clis.readable import readable_text  # Slow, and most runs need none of it.
        from ops_agents.clis.registry import CLIS

        readers = [cli.stream.readable for name, cli in CLIS.items() if name in names and cli.stream]
        # A stream may have had a secret in several records.
        text = mask(readable_text(text, readers))
    return strip_controls(text)


def _recorded(record: Record, run: Run) -> Iterator[str]:
    """In the order of the log, so that the text only grows."""
    from ops_agents.clis.readable import called, returned, said

    def call_and_result(call: ToolCall, *, is_asked: bool = False) -> str:
        failed = bool(call.measures and call.measures.failed)
        result = "" if call.result is None else returned(call.result, failed=failed)
        return ("" if is_asked else called(call.name, call.args)) + result

    asked: list[tuple[str, str]] = []
    has_an_end = False
    for _, _, event in events_of(record, run, _TOLD):
        match event:
            case TurnTaken(turn=turn) | TurnImported(turn=turn):
                asked = [(call.name, call.args) for call in turn.tools]
                yield said(turn.text)
                if turn.kind not in ("text", "tools"):
                    yield remark(f"{turn.kind} reply" + (f" ({one_line(turn.cause)})" if turn.cause else ""))
                yield from map(call_and_result, turn.tools)
            case ToolUsed(call=call):
                yield call_and_result(call, is_asked=(call.name, call.args) in asked)
            case Nudged():
                yield remark("nudged")
            case LegEnded(output=output):
                has_an_end = True
                yield said(output)
    if not has_an_end:  # A backup restores rows, and no events.
        yield from (said(leg.output) for leg in legs_of(record, run))


def _why_no_file(record: Record, run: Run, kept: Kept | None, text: str) -> str:
    hosts = _other_hosts(record, run)
    if run.imported:
        why = "It was imported, so the rest is in the file that it came from."
    elif run.via != "command":
        why = f"It ran{f' on {hosts}' if hosts else ''} without `ops-console run`, which keeps output."
    elif hosts:
        why = f"Its output is kept on {hosts}: run `ops-console runs logs` there."
    elif kept is None or kept.has_failed:
        why = f"{socket.gethostname()} has no file of its output: it aged out, or none was kept."
    else:
        why = "It has printed nothing so far." if run.is_open else "It printed nothing."
    what = "This is what reached the bus." if text else ""
    return one_line(f"{what} {why} {_transcripts(record, run)}", _LONGEST_NOTE)


def _besides_file(record: Record, run: Run, kept: Kept) -> str:
    notes = []
    if kept.has_failed:
        notes.append("Some of its output could not be kept; `runs show` has its last lines.")
    if hosts := _other_hosts(record, run):
        notes.append(f"Some of its legs ran on {hosts}, and their output is kept there.")
    return one_line(" ".join([*notes, _transcripts(record, run)]), _LONGEST_NOTE)


def _other_hosts(record: Record, run: Run) -> str:
    return ", ".join(sorted({leg.host for leg in legs_of(record, run)} - {"", socket.gethostname()}))


def _transcripts(record: Record, run: Run) -> str:
    paths = [each.transcript for each in record.rows(Session, parent=run.id) if each.transcript]
    if not paths and run.transcript:
        paths = [run.transcript]
    more = f" and {len(paths) - _TRANSCRIPTS_NAMED} more" if len(paths) > _TRANSCRIPTS_NAMED else ""
    return f"Transcript: {', '.join(paths[-_TRANSCRIPTS_NAMED:])}{more}" if paths else ""
