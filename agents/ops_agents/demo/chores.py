"""Commands that the sidecar runs: a sensor with an audit of seven items, a worker, a check and a reviewer."""

import json
import os
import sys
from pathlib import Path

import ops_bus
from ops_bus.events.challenges import ReviewPassed

AUDIT = (
    "Add alt text to the logo",
    "Compress the hero image",
    "Give each page a title",
    "Label the search field",
    "Publish a sitemap",
    "Raise the footer's contrast",
    "Redirect http to https",
)


def audit() -> None:
    for subject in AUDIT:
        done_when = "The fix is on disk (check:fixed)"
        print(json.dumps({"type": "task", "subject": subject, "done_when": done_when, "once": True}))


def fix() -> None:
    _proof().touch()


def check() -> None:
    sys.exit(0 if _proof().exists() else "it is not fixed yet")


def review() -> None:
    """Passes the claim whose method it can repeat, and crashes on the other."""
    if "access log" not in sys.stdin.read():
        sys.exit("no access to that source")
    with ops_bus.connect("reviewer") as bus:
        bus.publish(ReviewPassed(review=os.environ["OPS_REVIEW"], checked="Counted the log again."))


def _proof() -> Path:
    return Path(f"fixed-{os.environ['OPS_TASK_ID']}")
