from ops_console.kernel import Refused, Row, World

GONE = ("dismissed", "resolved", "withdrawn", "merged")  # States in which nothing is asserted any more.


class Statement(Row):
    """What an agent asserts and another may challenge or review: a finding or a claim."""

    agent: str
    title: str
    evidence: str = ""
    scope: str = ""
    run: str = ""
    revision: int = 1  # Rises when a claim is revised or a finding reopens.
    challenges: int = 0  # How many are not settled.


def statement(world: World, statement_id: str) -> Statement:
    for kind in Statement.__subclasses__():
        if found := world.get(kind, statement_id):
            return found
    raise Refused(f"there is no finding or claim {statement_id}")
