"""Views: rows as the commands print them. Their keys are public: add to them, and never rename one."""

from typing import Any, get_args, get_type_hints

from ops_bus.formatting import LOCAL, format_iso
from ops_console.kernel import Row
from ops_console.kernel.bookkeeping import Note
from ops_console.store.record import Record

View = dict[str, Any]


def fields(row: object, names: str) -> View:
    """The attributes in `names`, which are separated by spaces. Times are written as `iso_time` does."""
    return with_iso_times({name: getattr(row, name) for name in names.split()})


def with_iso_times(view: View) -> View:
    """A time is known by its name: `at`, `not_before`, or one that ends in `_at`."""
    times = (name for name in view if name in ("at", "not_before") or name.endswith("_at"))
    return view | {name: iso_time(view[name]) for name in times}


def states_of(kind: type[Row]) -> tuple[str, ...]:
    """The states of a kind of row whose `state` is one `Literal`."""
    return get_args(get_type_hints(kind)["state"])


def iso_time(moment: float | None) -> str | None:
    """A time as every view gives it."""
    return format_iso(moment, LOCAL)


def history_view(record: Record, row: Row) -> list[View]:
    notes = record.rows(Note, parent=row.id)
    return [{"at": iso_time(note.at), "state": note.became, "reason": note.reason} for note in notes]
