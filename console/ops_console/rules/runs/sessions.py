"""Which run a session of an agent CLI belongs to, and where its transcript is."""

from ops_bus.events.runs import SessionSeen
from ops_bus.subjects import Sender
from ops_console.kernel import Row, World, on
from ops_console.rules.runs.legs import leg_of
from ops_console.rules.runs.rows import Run


class Session(Row):
    """Its id is the CLI's own. Unless it ran under the wrapper, so is its run's."""

    table = "session"

    run: str
    cli: str
    transcript: str = ""

    @property
    def parent(self) -> str:
        return self.run


@on(SessionSeen)
def link_to_run(world: World, event: SessionSeen, sender: Sender) -> None:
    leg_of(world, event, sender)
    known = world.get(Session, event.session)
    if known:
        world.update(known, run=event.run, transcript=event.transcript or known.transcript)
        return
    world.put(
        Session(
            id=event.session,
            at=world.now,
            run=event.run,
            cli=event.cli,
            transcript=event.transcript,
        )
    )
    if event.whole and event.run == event.session:  # What an import counted is about to be told again.
        world.update(world.require(Run, event.run), turns=0, empty_replies=0, calls_asked=0, calls_returned=0)
