"""Events wait on disk until the bus has stored them. Needs the standard library alone."""

from ops_bus.outbox.writer import Outbox, Receipt, post

__all__ = ["Outbox", "Receipt", "post"]
