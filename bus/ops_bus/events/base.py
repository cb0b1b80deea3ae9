"""The base classes of events, which say who may send them, and the field types that events share."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from ops_bus.subjects import NAME, Role
from ops_bus.value import Value

Id = Annotated[str, Meta(min_length=1, max_length=200)]
Name = Annotated[str, Meta(pattern=f"^{NAME.pattern}$(?!\n)")]
Words = Annotated[str, Meta(pattern=r"\S")]
Count = Annotated[int, Meta(ge=0, le=10**12)]
Seconds = Annotated[float, Meta(ge=0, le=1e10)]
Timestamp = Annotated[float, Meta(ge=0, le=1e10, description="Seconds since 1970, UTC")]


class Event(Value, tag_field="type"):
    """An entry of the log. It is sent by an agent, unless `senders` says otherwise."""

    senders: ClassVar[tuple[Role, ...]] = (Role.AGENT,)
    is_durable: ClassVar[bool] = False  # It must survive a power cut, so whoever writes it syncs the disk.

    v: Literal[1] = 1


class OperatorEvent(Event):
    senders = (Role.OPERATOR,)


class ServiceEvent(Event):
    senders = (Role.SERVICE,)


class SidecarEvent(Event):
    senders = (Role.SIDECAR,)
