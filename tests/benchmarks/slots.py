"""What the slots go to over thirty nights, and how the twins in public trackers come together.

The rules were tuned on these entries. Of the trackers' unmarked entries that are grouped, 83% are one
request, "review this pull request", with another address. About half the groups are one title filed twice.
"""

from collections import Counter

from tests.benchmarks.figure import Figure
from tests.simulation.month import NIGHTS, Month
from tests.support.twins import ENTRIES, outcomes

MONTHS = 20


def measure():
    months = [Month(seed).play() for seed in range(MONTHS)]
    slots = sum(months, Counter())
    yield Figure(f"slots given in {MONTHS} runs of {NIGHTS} nights", slots.total(), "slots")
    yield Figure("  to a distinct, live problem", _share(slots["live"], slots.total()), "%", at_least=95)
    yield Figure(
        "  the same, in the worst run", min(_share(each["live"], each.total()) for each in months), "%"
    )
    yield Figure("  to a problem that was filed already", _share(slots["repeat"], slots.total()), "%")
    yield Figure("  to one that had been mended", _share(slots["mended"], slots.total()), "%")
    if ENTRIES.exists():
        found = outcomes()
        yield from _twins("trackers", [each for each in found if each.is_of_tracker])
        yield from _twins("review bots", [each for each in found if not each.is_of_tracker])
    else:
        print(f"  no tracker entries at {ENTRIES}")


def _twins(source, found):
    reworded = [each.meets_twin for each in found if each.is_reworded]
    name = f"{source}: of {len(reworded)} reworded twins, merged, grouped or suggested"
    yield Figure(name, _share(sum(reworded), len(reworded)), "%", at_least=80)
    unmarked = Counter(each.joined for each in found if not each.entry["same_as"])
    for how in ("merged", "grouped"):
        yield Figure(
            f"  of {unmarked.total():,} unmarked entries, {how}", _share(unmarked[how], unmarked.total()), "%"
        )


def _share(part, whole):
    return 100 * part / whole
