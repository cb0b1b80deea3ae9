"""What a challenge does to a finding."""

from ops_console.kernel import World, on_change
from ops_console.rules.challenges.threads import Challenge
from ops_console.rules.findings.cap import allot_slots
from ops_console.rules.findings.rows import Finding
from ops_console.rules.watch.nights import tonight


@on_change(Challenge)
def follow_challenge(world: World, before: Challenge | None, challenge: Challenge) -> None:
    finding = world.get(Finding, challenge.target)
    if finding is None:
        return
    if challenge.state in ("conceded", "upheld") and finding.may("withdraw"):
        why = f"withdrawn: challenge {challenge.id} was {challenge.state}"
        world.move(finding, "withdraw", why, night=tonight(world).id)
    elif finding.challenges and finding.may("hold") and finding.severity != "critical":
        world.move(finding, "hold", f"held: challenged by {challenge.by}")
    elif not finding.challenges and finding.may("release"):
        world.move(finding, "release", "waiting: its challenge is settled, and it competes again")
    allot_slots(world)
