"""What audits and restores add to the log, besides labels."""

from ops_bus.events.base import OperatorEvent, ServiceEvent


class LabellersRan(ServiceEvent, tag="labellers_ran"):
    """The nightly pass is over. `failures` says, by name, why a labeller could not finish."""

    failures: dict[str, str] = {}


class RowRestored(OperatorEvent, tag="row_restored"):
    """A row from a backup, as JSON. It is added only if the record has none of that kind and id."""

    kind: str
    data: str
