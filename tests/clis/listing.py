"""How a table of nights is written."""

from tests.clis import acts
from tests.clis.model import tokens_of
from tests.clis.night import ATTACHED, IMPORTED, WRAPPED, Night
from tests.clis.prices import cost
from tests.clis.programs import CLAUDE, CODEX, GEMINI, OPENCODE

ALL = (CLAUDE, CODEX, GEMINI, OPENCODE)
WATCHED = (ATTACHED, WRAPPED)
TEXT, JSON = {"output": "text"}, {"output": "json"}


class Nights(list):
    def add(self, title, steps, state, ways=WATCHED, programs=ALL, act=acts.left_alone, also=(), **rest):
        """A night for each way and program. A bad ending is an incident of that kind, unless imported."""
        for program in programs:
            for way in ways:
                is_incident = way != IMPORTED and state not in ("done", "stopped")
                incidents = frozenset([*also, state] if is_incident else also)
                self.append(Night(program, way, title, steps, state, incidents, act, **rest))


def but(*programs):
    return [program for program in ALL if program not in programs]


def price_of_replies(program, count):
    """Replies grow dearer, so a limit of this much is passed by the last of the first `count`."""
    return count * cost(program.api, program.model.rpartition("/")[2], tokens_of(program.api, 1))
