"""The empty-reply rule, for legs, the wrapper and hooks alike. An unfinished reply counts as empty.

Hooks import this, so it imports no library.
"""

from ops_agents.replies import printed_calls, unfinished

BLANK = "blank"
REASONING_ONLY = "reasoning only"
CUT_OFF = "cut off while reasoning"
CUT_OFF_CALL = "cut off in a tool call"
PLACEHOLDER = "a placeholder"
PUNCTUATION = "only punctuation"
PRINTED_CALL = "a tool call printed as text"
ANNOUNCEMENT = "an announcement that stops at its colon"

_NEXT_STEPS = {
    PRINTED_CALL: "Nothing was run. Make it a real tool call",
    ANNOUNCEMENT: "Do what you announced",
}
_UNSEEN = "\0\u200b\u200c\u200d\u2060\ufeff"  # str.strip() does not take these for white space.
_THOUGHT_TAGS = ("think", "thinking")


class EmptyReplies:
    """Counts a run's empty replies, across its legs, and decides between a nudge and a silent stop."""

    def __init__(self, in_a_row: int = 0, nudges: int = 0) -> None:
        self.in_a_row = in_a_row
        self.nudges = nudges

    def end_row(self) -> None:
        """After a reply that had text or a tool call."""
        self.in_a_row = 0

    def add(self, cause: str, max_nudges: int) -> tuple[str, str]:
        """Count one. Returns the nudge to send and "", or "" and the reason for a silent stop."""
        self.in_a_row += 1
        adjective = adjective_for(cause)
        if self.in_a_row > 1:
            return "", f"Two {adjective} replies in a row ({cause}), despite a nudge."
        if self.nudges >= max_nudges:
            return "", f"An {adjective} reply ({cause}), with no nudge left of {max_nudges}."
        self.nudges += 1
        next_step = _NEXT_STEPS.get(cause, "Take the next step")
        return f"Your last reply was {adjective} ({cause}). {next_step}, or say that you are done.", ""


def empty_cause(text: str | None, *, reasoned: bool = False, cut_off: bool = False) -> str:
    """Why a reply that has this text and no tool call is empty or unfinished; "" if it is not."""
    said, thought = split_reasoning(text or "")
    if not is_blank(said):
        return _unfinished_cause(said.strip(_UNSEEN + " \t\r\n"), cut_off)
    if cut_off:
        return CUT_OFF
    return REASONING_ONLY if reasoned or thought.strip() else BLANK


def adjective_for(cause: str) -> str:
    """What to call a reply with this cause: "empty" or "unfinished"."""
    return "unfinished" if cause in _NEXT_STEPS else "empty"


def _unfinished_cause(said: str, cut_off: bool) -> str:
    if unfinished.is_only_punctuation(said):
        return PUNCTUATION
    # Where the token limit ended a reply, its last characters say nothing of the model's intent.
    if not cut_off and printed_calls.ends_in_a_call(unfinished.without_filler(said)):
        return PRINTED_CALL
    if unfinished.is_placeholder(said):
        return PLACEHOLDER
    return ANNOUNCEMENT if not cut_off and unfinished.is_announcement(said) else ""


def is_blank(text: str) -> bool:
    return all(character.isspace() or character in _UNSEEN for character in text)


def split_reasoning(text: str) -> tuple[str, str]:
    """What was said and what was only thought, for models that think inline between tags."""
    for tag in _THOUGHT_TAGS:
        opener, closer = f"<{tag}>", f"</{tag}>"
        opened = text.lstrip().startswith(opener)
        thought, closed, said = text.rpartition(closer) if opened else text.partition(closer)
        if opened and not closed:
            return "", text.lstrip().removeprefix(opener)
        # A chat template may supply the opener. One in mid-sentence is a reply that speaks of such tags.
        if closed and (opened or opener not in thought):
            return said.lstrip(), thought.lstrip().removeprefix(opener)
    return text, ""
