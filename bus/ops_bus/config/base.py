from msgspec import Meta

from ops_bus.value import Value


class Table(Value, forbid_unknown_fields=True):
    """A table of config.toml. Each setting is `Annotated` with `about` or `host_only`, and has a default."""


def about(description: str, **constraints: object) -> Meta:
    return Meta(description=description, **constraints)  # type: ignore[call-overload, no-any-return]


def host_only(description: str) -> Meta:
    """A command, address or secret: it stays in the file and is never part of the published policy."""
    return Meta(description=description, extra={"host_only": True})
