"""The empty-reply rule, for legs, the wrapper and hooks alike. It imports nothing, for a hook's sake."""

BLANK = "blank"
REASONING_ONLY = "reasoning only"
CUT_OFF = "cut off while reasoning"
CUT_OFF_CALL = "cut off in a tool call"
PLACEHOLDER = "a placeholder"

_PLACEHOLDERS = frozenset({"[no response text]", "(no content)", "[no content]", "(no response)", "(empty)"})
_UNSEEN = "\0\u200b\u200c\u200d\u2060\ufeff"  # str.strip() does not take these for white space.
_THOUGHT_TAGS = ("think", "thinking")


class Silence:
    """A run's empty replies so far. It carries across legs."""

    def __init__(self, in_a_row: int = 0, nudges: int = 0) -> None:
        self.in_a_row = in_a_row
        self.nudges = nudges

    def broken(self) -> "Silence":
        """After a reply that had text or a tool call."""
        return Silence(0, self.nudges)

    def after_empty(self, cause: str, max_nudges: int) -> "Ruling":
        longer = Silence(self.in_a_row + 1, self.nudges)
        if self.in_a_row:
            return Ruling(longer, reason=f"Two empty replies in a row ({cause}), despite a nudge.")
        if self.nudges >= max_nudges:
            return Ruling(longer, reason=f"An empty reply ({cause}), with no nudge left of {max_nudges}.")
        nudge = f"Your last reply was empty ({cause}). Take the next step, or say that you are done."
        return Ruling(Silence(1, self.nudges + 1), nudge=nudge)


class Ruling:
    """Either a `nudge` to send, or the `reason` why the run ends as `silent_stop`."""

    def __init__(self, silence: Silence, nudge: str = "", reason: str = "") -> None:
        self.silence = silence
        self.nudge = nudge
        self.reason = reason


def empty_cause(text: str | None, *, reasoned: bool = False, cut_off: bool = False) -> str:
    """Why a reply that has this text and no tool call is empty; "" if it is not."""
    said, thought = split_reasoning(text or "")
    if not is_blank(said):
        return PLACEHOLDER if said.strip().lower() in _PLACEHOLDERS else ""
    if cut_off:
        return CUT_OFF
    return REASONING_ONLY if reasoned or thought.strip() else BLANK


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
