"""The empty-reply rule, for legs, the wrapper and hooks alike.

A reply that has text and is still no answer counts as empty. It is known by its shape, and never by words
of success. Hooks import this, so it uses only the methods of `str`.
"""

from ops_agents.replies.printed_calls import FENCE, LITERALS, ends_in_a_call

BLANK = "blank"
REASONING_ONLY = "reasoning only"
CUT_OFF = "cut off while reasoning"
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

_EMPHASIS = "*_~` \t\r\n"
_PICTOGRAPHS = (range(0x2300, 0x2400), range(0x2600, 0x27C0), range(0x2B00, 0x2C00), range(0x1F000, 0x1FB00))

_SHORT = 200  # Characters.
# The last pair encloses an entity, such as &nbsp;.
_BRACKETS = dict(zip("([{<（［＜【〔〈&", ")]}>）］＞】〕〉;", strict=True))  # noqa: RUF001
# Answers come in quotes and emphasis too, so there the words must tell.
_QUOTES = "«»“”「」『』"
_NOTHING = ("no response", "no reply", "no output", "no content", "応答なし", "出力なし", "无响应", "无输出")
_STAND_IN = "No response requested"  # Claude Code's, which has no brackets.
_ROLES = ("", "assistant", "model", "user", "final", "analysis", "commentary")  # Parts of a chat template.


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
    if _is_only_punctuation(said):
        return PUNCTUATION
    # Where the token limit ended a reply, its last characters say nothing of the model's intent.
    if not cut_off and ends_in_a_call(_without_filler(said)):
        return PRINTED_CALL
    if _is_placeholder(said):
        return PLACEHOLDER
    return ANNOUNCEMENT if not cut_off and _is_announcement(said) else ""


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


def _is_only_punctuation(text: str) -> bool:
    """An empty code fence counts. An emoji says something, and so does an empty JSON array or object."""
    text = _unwrapped(text)
    if text[:1] + text[-1:] in ("[]", "{}") and not text.strip("[]{}, \n"):
        return False
    return not any(map(_says_something, text[:_SHORT])) and not any(map(_says_something, set(text)))


def _is_placeholder(text: str) -> bool:
    """Only short notes in brackets, or a model's special tokens."""
    whole, text = text, _unwrapped(text)
    if whole.startswith(FENCE) and text.startswith("[") and " " not in text:
        return False  # The heading of a section, in a file of settings.
    if whole[:1] in _QUOTES + "*_" and text.strip(_QUOTES + ".。" + _EMPHASIS).lower() in _NOTHING:
        return True
    note = text.partition(_BRACKETS.get(text[:1], "\n"))
    if note[1] and not text.replace(note[0] + note[1], "").strip(_EMPHASIS):
        text = note[0] + note[1]
    if len(text) > _SHORT:
        return False
    text = text.removeprefix("> ").rstrip(".。" + _EMPHASIS)
    return text == _STAND_IN or _are_notes(text) or _is_only_tokens(text)


def _without_filler(text: str) -> str:
    """Without the punctuation or the placeholder that trails a line of markup."""
    markup, closed, rest = text.rpartition(">")
    is_markup = markup.rpartition("\n")[2].lstrip().startswith("<") and "`" not in rest
    return markup + closed if is_markup and (_is_only_punctuation(rest) or _is_placeholder(rest)) else text


def _is_announcement(text: str) -> bool:
    """It stops at its colon, or at the ellipsis or the empty code fence after it."""
    text = text.removesuffix("...").removesuffix("…")
    lead, fence, language = text.removesuffix(FENCE).rstrip().rpartition("\n" + FENCE)
    if fence and (not language or language.isalnum()):
        text = lead
    elif text.endswith("\n" + FENCE) and text.count(FENCE) == 1:
        text = text.removesuffix(FENCE)
    word = text.rstrip("*_ \t\r\n")[-_SHORT:].replace("\n", " ").rpartition(" ")[2]
    is_emoji_code = word.startswith(":") and word != ":"
    return word.endswith((":", "：")) and not is_emoji_code and not word.endswith("::")  # noqa: RUF001


def _unwrapped(text: str) -> str:
    """Without the emphasis or the code fence round it."""
    text = text.strip()
    if text.startswith(FENCE):
        language, newline, code = text.lstrip("`").partition("\n")
        text = code if newline and " " not in language.strip() else text
    return text.strip(_EMPHASIS)


def _says_something(character: str) -> bool:
    return character.isalnum() or any(ord(character) in block for block in _PICTOGRAPHS)


def _are_notes(text: str) -> bool:
    first, closer, rest = text.partition(_BRACKETS.get(text[:1], "\n"))
    # With no space between them, two are a link.
    return _is_note(text) or (rest[:1].isspace() and _is_note(first + closer) and _are_notes(rest.lstrip()))


def _is_note(text: str) -> bool:
    opener = text[:1]
    closer, inside = _BRACKETS.get(opener), text[1:-1].strip()
    if not closer or not text.endswith(closer) or (opener == "{" and ":" in inside):
        return False
    if inside.startswith(opener) and inside.endswith(closer):
        return _is_note(inside)
    return closer not in inside and _has_a_word(inside) and not _is_data(inside)


def _has_a_word(text: str) -> bool:
    """The label of a choice, such as `a` or `iii`, is none. In a dense script one character is."""
    words = "".join(each if each.isalpha() else " " for each in text).split()
    return any((len(word) > 2 and word.lower().strip("ivx")) or max(word) >= "\u0900" for word in words)


def _is_data(inside: str) -> bool:
    """A list, a quoted or literal value, an element with attributes, an address or a path."""
    items = [item.strip() for item in inside.split(",")]
    if inside.startswith(('"', "'", "{", "[", "(")) or inside in LITERALS or '="' in inside:
        return True
    if any(" " in item for item in items):
        return False
    return len(items) > 1 or any(mark in inside.strip("./") for mark in "./@")


def _is_only_tokens(text: str) -> bool:
    """Such as `</s>`, `<|im_end|><|im_start|>assistant` or an element with nothing in it."""
    before, *tags = text.split("<")
    parts = [tag.partition(">") for tag in tags]
    between = _ROLES if "|" in text or "_of_" in text else ("",)
    are_tokens = (closed and not _is_data(name) and after.strip() in between for name, closed, after in parts)
    return bool(tags) and not before and all(are_tokens)
