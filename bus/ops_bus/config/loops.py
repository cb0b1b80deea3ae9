from typing import Annotated

from ops_bus.config.base import Table, about
from ops_bus.times import Duration


class LoopsTable(Table):
    """When repetition counts as a loop. A threshold of 0 turns its detector off."""

    compression: Annotated[float, about("Part of a reply compresses to this share, or less", ge=0, le=1)] = (
        0.08
    )
    text_copies: Annotated[int, about("A reply ends in this many copies of one passage", ge=0)] = 3
    args_copies: Annotated[int, about("A tool argument ends in this many copies of one passage", ge=0)] = 6
    same_reply: Annotated[int, about("Similar replies, with nothing gained between", ge=0)] = 3
    similarity: Annotated[float, about("Share of words that similar replies have in common", ge=0, le=1)] = (
        0.9
    )
    same_answer: Annotated[int, about("One answer, however short, with no call between", ge=0)] = 8
    same_call: Annotated[int, about("One call and result, with nothing gained between", ge=0)] = 5
    cycle: Annotated[int, about("Calls in a row that go round in a circle", ge=0)] = 5
    near_calls: Annotated[int, about("Rewordings of a call that get the same result again", ge=0)] = 4
    rereads: Annotated[int, about("Compactions in a row that only earlier calls follow", ge=0)] = 2
    polling_pause: Annotated[Duration, about("A call that works again after this long is polling")] = (
        Duration(55)
    )
    stop: Annotated[bool, about("Stop a run that loops on after its nudge")] = False
