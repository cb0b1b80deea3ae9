"""Real legs and wrappers whose reports go to a list instead of a bus."""

from ops_agents import testing
from ops_agents.legs.surroundings import Surroundings


def overheard(monkeypatch):
    seen = testing.Seen()
    monkeypatch.setattr(Surroundings, "connect", lambda self, agent: testing._Connection(seen))
    return seen
