"""Names the time zone of this process."""

import datetime
import time
import zoneinfo

from ops_bus.formatting import DAY
from ops_bus.times import checked_zone


def local_zone_name() -> str:
    """`TZ` may give only the rules, as `JST-9` does. Then any zone with those rules will do."""
    import tzlocal

    weeks = [time.time() + week * 7 * DAY for week in range(53)]

    def keeps_local_time(name: str) -> bool:
        moments = (datetime.datetime.fromtimestamp(each, checked_zone(name)) for each in weeks)
        return all(moment.utcoffset() == moment.astimezone().utcoffset() for moment in moments)

    if keeps_local_time(named := tzlocal.get_localzone_name() or "UTC"):
        return named
    names = sorted(zoneinfo.available_timezones(), key=lambda name: (not name.startswith("Etc/"), name))
    return next(filter(keeps_local_time, names), named)
