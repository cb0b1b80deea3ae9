"""`Desk`: a Timeline that files its findings, with short ways to play the service's part."""

from ops_bus.events.findings import FindingDecided, FindingRaised
from ops_bus.events.watch import DeliveryBegun, DeliveryMade, ParcelRouted
from ops_bus.ids import finding_id
from ops_console.rules.findings.rows import Finding
from ops_console.rules.notify.delivery import is_due
from ops_console.rules.notify.rows import Delivery, Parcel
from tests.support.timeline import Timeline

CONFIG = '[findings]\nfile_when = "at-once"\ncap = {cap}\n[notify]\nreport = false\n'


def id_of(key):
    return finding_id("", key, "")


class Desk(Timeline):
    """Findings go by their keys. Those that are seen with one `cause` are a group."""

    def __init__(self, *destinations, cap=9, **options):
        super().__init__(CONFIG.format(cap=cap), **options)
        self.destinations = destinations or ("github",)
        self._issues = 0

    def see(self, key, severity="medium", *, cause="", title=""):
        raised = FindingRaised(title=title or f"The {key} is down", key=key, severity=severity, cause=cause)
        assert self.agent("scout", raised) is None

    def see_group(self, *keys, severity="medium"):
        for key in keys:
            self.see(key, severity, cause="the database refuses connections")

    def decide(self, key, decision, **options):
        assert self.operator(FindingDecided(finding=id_of(key), decision=decision, **options)) is None

    def states(self, *keys):
        return [self.get(Finding, id_of(key)).state for key in keys]

    def delivery(self, key, revision=1, destination="github"):
        return self.get(Delivery, f"{id_of(key)}.{revision}/{destination}")

    def begin_next(self):
        """Routes what is new, and begins the first delivery that is due. None if there is none."""
        for parcel in self.world.open(Parcel):
            destinations = self.destinations if parcel.kind == "finding" else ()
            self.service(ParcelRouted(parcel=parcel.id, destinations=destinations))
        due = (each for each in self.world.queue(Delivery, "undelivered") if is_due(self.world, each))
        if delivery := next(due, None):
            self.service(DeliveryBegun(delivery=delivery.id))
        return delivery and self.get(Delivery, delivery.id)

    def succeed(self, delivery):
        issue = delivery.issue
        if delivery.destination == "github" and issue is None:
            issue = self._issues = self._issues + 1
        url = f"https://github.test/issues/{issue}" if issue else ""
        made = DeliveryMade(delivery=delivery.id, url=url, issue=issue, closed_as=delivery.close_as)
        assert self.service(made) is None

    def send_all(self):
        """Every due attempt succeeds. Returns the deliveries as they were when it began."""
        sent = []
        while delivery := self.begin_next():
            sent.append(delivery)
            self.succeed(delivery)
        return sent

    def store_as_released(self, key, state, reason, *, url, issue):
        """Replaces its delivery with the row that release 0.1.0 would have left."""
        now = self.delivery(key)
        same = {name: getattr(now, name) for name in ("id", "at", "parcel", "about", "destination")}
        old = Delivery(**same, state=state, reason=reason, attempts=1, url=url, issue=issue)
        self.world.memory.set_quietly(now, old)
