"""The `fires.jsonl` of the fscars hook framework, with the outcomes that were marked in it."""

from collections.abc import Iterator
from datetime import UTC
from typing import Annotated, Any, cast

import msgspec
from dateutil.parser import isoparse

from ops_agents.intake import Intake, excerpt
from ops_bus.events.base import Event
from ops_bus.events.labels import MAX_RECOMMENDED, HookFired, LabelGiven, Rank
from ops_bus.masking import mask, mask_id
from ops_console.importing.recording import Recording
from ops_console.rules.labels import BY_HAND, FIRE_OUTCOMES, RANKS

NAME = "fscars fires"

_Short = Annotated[str, msgspec.Meta(pattern=r"\S", max_length=200)]


class _Fire(msgspec.Struct):
    event_id: _Short
    scar_id: _Short
    timestamp: str
    session_id: Annotated[str, msgspec.Meta(max_length=200)] | None = None
    action: str | None = None
    trigger_match: str | None = None
    recommended: list[str] | str | None = None
    outcome: str | None = None
    outcome_reason: str | None = None
    outcome_marked_at: str | None = None
    outcome_marked_by: str | None = None
    outcome_provenance: Any = None
    reviewed_by_human: Any = None


def recognises(file: Recording) -> bool:
    return any({"event_id", "scar_id"} <= record.keys() for record in file.first_records)


def read(file: Recording, intake: Intake) -> Iterator[Event]:
    for record in file.records():
        try:
            fire = msgspec.convert(record, _Fire)
            at = _moment(fire.timestamp, "timestamp")
        except ValueError as error:
            file.skip(f"not a fire: {error}")
            continue
        yield _fired(fire, at, intake)
        try:
            yield from _label(fire, at)
        except ValueError as error:
            file.skip(f"the fire is imported without its outcome: {error}")


def _fired(fire: _Fire, at: float, intake: Intake) -> HookFired:
    files = [fire.recommended] if isinstance(fire.recommended, str) else fire.recommended or []
    return HookFired(
        id=fire.event_id,
        hook=fire.scar_id,
        at=at,
        session=fire.session_id or "",
        recommended=tuple(mask_id(name)[-250:] for name in files[:MAX_RECOMMENDED] if name),
        trigger=intake.quote(fire.trigger_match or "", 500),
        delivered=fire.action != "logged",
    )


def _label(fire: _Fire, fired_at: float) -> Iterator[LabelGiven]:
    value = (fire.outcome or "").strip().lower()
    if not value:
        return
    if value not in FIRE_OUTCOMES:
        raise ValueError(f"{value[:80]!r} is not one of {', '.join(FIRE_OUTCOMES)}")
    rank, marker = _rank(fire), mask(fire.outcome_marked_by or "")[:150]
    yield LabelGiven(
        target=fire.event_id,
        value=value,
        rank=rank,
        producer=marker or "fscars",
        by="fscars" if marker in ("", BY_HAND) else marker,
        reason=excerpt(fire.outcome_reason or "", 1000),
        at=_moment(fire.outcome_marked_at, "outcome_marked_at") if fire.outcome_marked_at else fired_at,
    )


def _rank(fire: _Fire) -> Rank:
    """The highest that any field supports. As in fscars, a provenance that we do not know is protected."""
    stated = fire.outcome_provenance.strip().lower() if isinstance(fire.outcome_provenance, str) else ""
    if fire.reviewed_by_human or fire.outcome_marked_by == BY_HAND or stated not in ("", *RANKS):
        return "manual"
    if stated in ("", "none"):
        return "auto" if fire.outcome_marked_by else "none"
    return cast(Rank, stated)


def _moment(text: str, field: str) -> float:
    """A time without an offset is UTC, as fscars reads it."""
    try:
        moment = isoparse(text.strip())
        seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        seconds = -1
    if not 0 <= seconds < 1e10:
        raise ValueError(f"{field} {text[:80]!r} is not an ISO 8601 time since 1970")
    return seconds
