"""The scripted agents and commands of `ops-console demo`: real processes that use only the public client.

`python -m ops_agents.demo NAME ARGUMENT...` runs the function of that name.
"""

import json
import os
import sys
import time
from itertools import count
from pathlib import Path
from typing import Any

import ops_agents
import ops_bus
from ops_bus.events.findings import ReviewPassed

PAGES = ("home", "pricing", "sign-up", "cart", "checkout", "blog", "help", "jobs", "legal", "status")
CACHE = "Cache has no effect"
THINKING_TIME = 0.6


AUDIT = (
    "Add alt text to the logo",
    "Compress the hero image",
    "Give each page a title",
    "Label the search field",
    "Publish a sitemap",
    "Raise the footer's contrast",
    "Redirect http to https",
)


def command(name: str, *arguments: str) -> list[str]:
    return [sys.executable, "-m", "ops_agents.demo", name, *arguments]


def reply(text: str = "", *, tool: str = "", thought: str = "", **args: object) -> dict[str, Any]:
    """Stands in for a model: it takes its time, and answers in the shape of Anthropic's API."""
    time.sleep(THINKING_TIME)
    blocks = [
        {"type": "thinking", "thinking": thought, "signature": "demo"} if thought else None,
        {"type": "text", "text": text} if text else None,
        {"type": "tool_use", "id": "call", "name": tool, "input": args} if tool else None,
    ]
    return {
        "type": "message",
        "role": "assistant",
        "model": "claude-sonnet-4-5",
        "content": [block for block in blocks if block],
        "stop_reason": "tool_use" if tool else "end_turn",
        "usage": {"input_tokens": 9000, "output_tokens": 400},
    }


def site_check() -> None:
    """Needs three legs, and finds what matters only in the last: a slight finding has turned critical."""
    with ops_agents.leg("site-check", scope="shop.example", budget="4s") as leg:
        checked: list[str] = leg.checkpoint or []
        while leg.has_time() and len(checked) < 3 * leg.number:
            page = PAGES[len(checked)]
            leg.turn(reply(f"Opening the {page} page.", tool="fetch", page=page))
            leg.tool("fetch", {"page": page}, f"<title>{page}</title>")
            checked.append(page)
        if leg.number == 1:
            leg.finding("Checkout is slow", key="checkout", severity="low", evidence="An order took 4 s.")
        if leg.number < 3:
            leg.handoff(checked, start=command("site-check"))
            return
        leg.finding(
            "Sign-up form drops e-mail", key="sign-up", severity="high", evidence="The POST has no email."
        )
        leg.finding(
            "Checkout returns 500", key="checkout", severity="critical", evidence="5 of 5 orders failed."
        )
        leg.turn(reply("The site is checked: two problems."))


def writer() -> None:
    """Thinks, says nothing, and carries on when nudged."""
    with ops_agents.leg("writer", budget="30s") as leg:
        leg.turn(reply("Reading the commits.", tool="git_log"))
        if leg.turn(reply(thought="Where to begin?")).action == "nudge":
            leg.turn(reply("Writing the notes.", tool="write", path="NOTES.md"))
            leg.turn(reply("The release notes are written."))


def scout() -> None:
    """Says nothing twice, and exits with status 0."""
    with ops_agents.leg("scout", budget="30s") as leg:
        leg.turn(reply("Searching.", tool="search", query="new competitors"))
        while leg.turn(reply()).action == "nudge":
            pass


def crawler() -> None:
    """Works until the demo kills it."""
    with ops_agents.leg("crawler", budget="2m") as leg:
        for depth in count(1):
            leg.turn(reply(tool="crawl", depth=depth))


def link_checker() -> None:
    """Twenty findings against a cap of three. Their evidence shows one cause, so they are a group."""
    with ops_agents.leg("link-checker", scope="shop.example", budget="30s") as leg:
        for page in PAGES:
            for what in ("A link", "An image"):
                evidence = "TimeoutError: cdn.shop.example sent no byte in 5 s"
                leg.finding(f"{what} on /{page} is slow", severity="low", evidence=evidence)
            time.sleep(0.2)


def speed() -> None:
    """Reports a finding, and defends it when it is challenged."""
    with ops_agents.leg("speed", scope="shop.example", budget="2m") as leg:
        leg.claim("visitors", 4120, method="access log", counts="Distinct addresses yesterday")
        leg.finding(CACHE, key="cache", severity="high", evidence="Two loads took the same time.")
        if challenge := _wait_for_mail(leg, "challenge"):
            leg.turn(reply("Loading it again, with the cache on.", tool="fetch", page="home", times=10))
            leg.answer(challenge, "No. Ten more loads with it on were all misses.")
            leg.done("Defended one finding.")


def infra() -> None:
    """Challenges that finding, and accepts the defence. It never explains its own count of visitors."""
    with ops_agents.leg("infra", scope="shop.example", budget="2m") as leg:
        while not (known := [finding for finding in leg.findings() if finding["title"] == CACHE]):
            if not leg.has_time():
                return
            time.sleep(0.3)
        leg.challenge(known[0]["id"], "Was the cache switched off for the second load?")
        leg.claim("visitors", 380, method="analytics", counts="People who ran the page's script")
        if challenge := _wait_for_mail(leg, "answer"):
            leg.turn(reply("Reading the cache's own log.", tool="read", path="cache.log"))
            leg.accept(challenge)
            leg.done("Challenged one finding, and accepted its defence.")


def _wait_for_mail(leg: ops_agents.Leg, kind: str) -> str:
    """The id of what the next message of this kind is about. Empty if the leg must end first."""
    while leg.has_time():
        for message in leg.inbox():
            if message.kind == kind:
                return message.about
        time.sleep(0.3)
    return ""


def sync(region: str) -> None:
    """Its second leg hands off to a successor that dies before it can say a word."""
    with ops_agents.leg("sync", budget="10s") as leg:
        for step in ("list", "copy", "verify"):
            leg.turn(reply(tool=step, region=region, part=leg.number))
        leg.handoff(None, start=command("sync", region) if leg.number == 1 else ["false"])


def translator() -> None:
    """Falls into repeating itself."""
    with ops_agents.leg("translator", budget="30s") as leg:
        leg.turn(reply("Here is the page in French. " + "et ainsi de suite, " * 400))
        leg.done("Translated one page.")


def indexer() -> None:
    """Works on into the next night, so that there is a leg to nudge and to stop."""
    with ops_agents.leg("indexer", budget="10m") as leg:
        for shard in count(1):
            step = leg.turn(reply(tool="index", shard=shard))
            if step.action == "stop" or not leg.has_time():
                return
            time.sleep(2)


# A job, and its check.
def mend() -> None:
    """Meets a usage limit, then claims too early that the tests pass. Its third try mends them."""
    with ops_agents.leg("mender") as leg:
        leg.turn(reply("Reading the failing test.", tool="read", path="test_cart.py", attempt=leg.number))
        if leg.number == 1:
            raise RuntimeError("Usage limit reached. Try again in 3 seconds.")
        if leg.number > 2:
            leg.turn(reply("Rounding the total.", tool="edit", path="cart.py"))
            Path("mended").touch()
        leg.turn(reply("All tests pass."))


def tests() -> None:
    sys.exit(0 if Path("mended").exists() else "FAILED test_cart.py::test_total - assert 19.999 == 20")


# Plain scripts, which know nothing of the watch. They run under the wrapper.
def orders() -> None:
    """Two agents run it, and lack the same variable, as jobs under cron do."""
    print("Opening the shop's database.")
    print(os.environ["DEMO_SHOP_DATABASE"])


def backup(folder: str) -> None:
    """Fails until the folder is there."""
    for page in PAGES:
        print(f"Packing /{page}")
    Path(folder, "site.tar").touch()


# What the sidecar runs: a sensor, a worker, a check and a reviewer.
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
    checked = "Counted the distinct addresses in access.log with `sort -u | wc -l`: 4120."
    with ops_bus.connect("reviewer") as bus:
        bus.publish(ReviewPassed(review=os.environ["OPS_REVIEW"], checked=checked))


def _proof() -> Path:
    return Path(f"fixed-{os.environ['OPS_TASK_ID']}")


if __name__ == "__main__":
    globals()[sys.argv[1].replace("-", "_")](*sys.argv[2:])
