"""Recognises a reply that has text and is still no answer, by its shape and never by words of success.

Hooks import this, so it uses only the methods of `str`.
"""

_FENCE = "```"
_EMPHASIS = "*_~` \t\r\n"
_PICTOGRAPHS = (
    ("\u2300", "\u23ff"),
    ("\u2600", "\u27bf"),
    ("\u2b00", "\u2bff"),
    ("\U0001f000", "\U0001faff"),
)

_SHORT = 200  # Characters.
# The last pair encloses an entity, such as &nbsp;.
_BRACKETS = dict(zip("([{<（［＜【〔〈&", ")]}>）］＞】〕〉;", strict=True))  # noqa: RUF001
# Answers come in quotes and emphasis too, so there the words must tell.
_QUOTES = "«»“”「」『』"
_NOTHING = ("no response", "no reply", "no output", "no content", "応答なし", "出力なし", "无响应", "无输出")
_STAND_INS = ("No response requested", "No response requested.")  # Claude Code's, which has no brackets.
_ROLES = ("", "assistant", "model", "user", "final", "analysis", "commentary")  # Parts of a chat template.
_LITERALS = ("true", "false", "null")


def is_only_punctuation(text: str) -> bool:
    """An empty code fence counts. An emoji says something, and so does an empty JSON array or object."""
    text = _unwrapped(text)
    if text[:1] + text[-1:] in ("[]", "{}") and not text.strip("[]{}, \n"):
        return False
    return not any(map(_says_something, text[:_SHORT])) and not any(map(_says_something, set(text)))


def is_placeholder(text: str) -> bool:
    """Only short notes in brackets, or a model's special tokens."""
    whole, text = text, _unwrapped(text)
    if whole.startswith(_FENCE) and text.startswith("[") and " " not in text:
        return False  # The heading of a section, in a file of settings.
    if whole[:1] in _QUOTES + "*_" and text.strip(_QUOTES + ".。" + _EMPHASIS).lower() in _NOTHING:
        return True
    note = text.partition(_BRACKETS.get(text[:1], "\n"))
    if note[1] and not text.replace(note[0] + note[1], "").strip(_EMPHASIS):
        text = note[0] + note[1]
    if len(text) > _SHORT:
        return False
    text = text.removeprefix("> ").rstrip(".。" + _EMPHASIS)
    return text in _STAND_INS or _are_notes(text) or _is_only_tokens(text)


def without_filler(text: str) -> str:
    """Without the punctuation or the placeholder that trails a line of markup."""
    markup, closed, rest = text.rpartition(">")
    is_markup = markup.rpartition("\n")[2].lstrip().startswith("<") and "`" not in rest
    return markup + closed if is_markup and (is_only_punctuation(rest) or is_placeholder(rest)) else text


def is_announcement(text: str) -> bool:
    """It stops at its colon, or at the ellipsis or the empty code fence after it."""
    text = text.removesuffix("...").removesuffix("…")
    lead, fence, language = text.removesuffix(_FENCE).rstrip().rpartition("\n" + _FENCE)
    if fence and (not language or language.isalnum()):
        text = lead
    elif text.endswith("\n" + _FENCE) and text.count(_FENCE) == 1:
        text = text.removesuffix(_FENCE)
    word = text.rstrip("*_ \t\r\n")[-_SHORT:].replace("\n", " ").rpartition(" ")[2]
    is_emoji_code = word.startswith(":") and word != ":"
    return word.endswith((":", "：")) and not is_emoji_code and not word.endswith("::")  # noqa: RUF001


def _unwrapped(text: str) -> str:
    """Without the emphasis or the code fence round it."""
    text = text.strip()
    if text.startswith(_FENCE):
        language, newline, code = text.lstrip("`").partition("\n")
        text = code if newline and " " not in language.strip() else text
    return text.strip(_EMPHASIS)


def _says_something(character: str) -> bool:
    return character.isalnum() or any(low <= character <= high for low, high in _PICTOGRAPHS)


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
    if inside.startswith(('"', "'", "{", "[", "(")) or inside in _LITERALS or '="' in inside:
        return True
    if any(" " in item for item in items):
        return False
    return len(items) > 1 or any(mark in inside.strip("./") for mark in "./@")


def _is_only_tokens(text: str) -> bool:
    """Such as `</s>`, `<|im_end|><|im_start|>assistant` or an element with nothing in it."""
    before, *tags = text.split("<")
    parts = [tag.partition(">") for tag in tags]
    is_template = "|" in text or "_of_" in text
    return (
        bool(tags)
        and not before
        and all(closed and not _is_data(name) for name, closed, _ in parts)
        and all(after.strip() in (_ROLES if is_template else ("",)) for _, _, after in parts)
    )
