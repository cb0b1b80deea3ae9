"""Recognises a tool call that a model printed as text, and that therefore never ran.

A call counts only if it ends the reply: one that quotes such markup goes on afterwards.
Hooks import this, so it uses only the methods of `str`.
"""

FENCE = "```"
LITERALS = ("true", "false", "null")
_LONGEST_TAG = 100
_MOST_TOKENS = 4
_ELEMENTS = frozenset(
    {"function_calls", "function_call", "invoke", "parameter", "function", "arg_value", "use_mcp_tool"}
    | {"tool_calls", "tool_call", "toolcall", "tool_use", "tool_code"}
)
# An element that is named after its tool, as in <read_file><path>. Answers are named with nouns.
_VERBS = ("execute_", "run_", "read_", "write_", "edit_", "replace_", "apply_", "list_", "search_", "web_")
_FIRST_ARGUMENTS = ("<command>", "<path>", "<file_path>", "<args>", "<query>", "<pattern>", "<url>")
_LAST_TOKENS = ("call", "tool_call", "tool_call_end", "tool_calls_end", "tool_calls_section_end")
# Each is followed by the tool's name, if at all, and then by its arguments as JSON.
_OPENERS = ("[TOOL_CALLS]", "[TOOL_REQUEST]", "to=functions.", "to=container.", "to=multi_tool_use.")
_OPENERS_IN_TAGS = ("<tool_call>", "<function=", "<|python_tag|>", "<|tool_call", "<｜tool▁")  # noqa: RUF001
_CALLS_ON_A_LINE = ("print(default_api.", "default_api.", "call:default_api:", "<|python_tag|>")

_NAMES = frozenset({"name", "tool", "tool_name", "function", "action", "recipient_name"})
_ARGUMENTS = frozenset({"arguments", "args", "parameters", "input", "tool_input", "action_input"})
_ENVELOPES = frozenset({"function", "function_call", "functionCall", "tool_call", "tool_calls", "tool_uses"})
_INCIDENTAL = frozenset({"id", "type", "call_id"})
_OF_A_SCHEMA = ('"type":"object"', '"properties":{', '{"type":"string"')
_BETWEEN_STRINGS = "{}[],: \t\r\n0123456789.+-eE"


def ends_in_a_call(text: str) -> bool:
    text = text.rstrip()
    if text.endswith(FENCE):
        text = text.rstrip("` \r\n")
        if text.rpartition(FENCE)[2].startswith(("tool_code", "tool_call")):
            return True
    for _ in range(_MOST_TOKENS):
        if not text.endswith(">"):
            break
        before, _, tag = text[:-1].rpartition("<")
        if _ends_a_call(tag, before) or _ends_a_tools_element(tag, before):
            return True
        if not _is_token(tag):
            break
        text = before.rstrip()  # The end of the turn may have leaked too.
    return (
        _stops_in_an_element(text)
        or _ends_in_a_line_that_calls(text)
        or _ends_in_a_function(text)
        or _ends_in_an_action(text)
        or any(_is_opened_by(opener, text) for opener in _OPENERS + _OPENERS_IN_TAGS)
        or _ends_in_a_json_call(text)
    )


def _is_token(tag: str) -> bool:
    return len(tag) < _LONGEST_TAG and (tag.endswith(("|", "｜")) or tag in ("/s", "eos", "end_of_turn"))  # noqa: RUF001


def _name_of(tag: str) -> str:
    """Without attributes, a vendor's namespace or the bars of a special token."""
    name = tag[:_LONGEST_TAG].replace("=", " ").partition(" ")[0].replace("▁", "_")
    return name.replace("｜", ":").replace("|", ":").strip("/:").rpartition(":")[2].lower()  # noqa: RUF001


def _ends_a_call(tag: str, before: str) -> bool:
    name, before = _name_of(tag), before.rstrip(" ")
    follows_markup = not before or before.endswith(("\n", ">", "}", "]", "`"))
    if _is_token(tag):
        return name in _LAST_TOKENS and follows_markup
    if name in ("parameter", "function") and f"<{name}>" in before:
        return False  # Other XML has these too. A call's have names.
    return name in _ELEMENTS and (follows_markup or (tag.startswith("/") and f"<{tag[1:]}" in before))


def _ends_a_tools_element(tag: str, before: str) -> bool:
    _, opened, inside = before.rpartition(f"<{tag[1:]}>")
    return bool(opened) and tag[1:].startswith(_VERBS) and inside.lstrip().startswith(_FIRST_ARGUMENTS)


def _stops_in_an_element(text: str) -> bool:
    """A call that broke off in the value of a parameter."""
    before, _, value = text.rpartition("parameter name=" if "parameter name=" in text else "parameter=")
    before, _, namespace = before.rpartition("<")
    is_parameter = before.rstrip().endswith(">") and _name_of(namespace + "parameter") == "parameter"
    return is_parameter and not any(end in value for end in ("parameter>", '"/>', '" />', "`"))


def _ends_in_a_line_that_calls(text: str) -> bool:
    line = text.rpartition("\n")[2].removeprefix("tool_code").lstrip()
    if line.startswith("[") and line.endswith("]"):
        return _is_a_call_in_brackets(line[1:-1])
    return line.startswith(_CALLS_ON_A_LINE) and line.endswith((")", "}", "]"))


def _is_a_call_in_brackets(inside: str) -> bool:
    """As in `search(query="x")` and `Used tool: search`."""
    name, _, arguments = inside.partition("(")
    keyword, given, _ = arguments.partition("=")
    if given and name.isidentifier() and name.islower() and keyword.isidentifier():
        return inside.endswith(")")
    label, colon, _ = inside.partition(":")
    words = label.lower().replace("_", " ").split()
    return bool(colon) and "tool" in words and len(words) <= 2


def _ends_in_a_function(text: str) -> bool:
    """As in `functions.search({"query": "x"})`, on a line of its own or on several."""
    _, found, call = f"\n{text}".rpartition("\nfunctions.")
    name, _, arguments = call.partition("({")
    return bool(found) and name.isidentifier() and arguments.endswith("})") and FENCE not in arguments


def _ends_in_an_action(text: str) -> bool:
    """ReAct's two lines. The input is one line, or JSON."""
    before, found, given = text.rpartition("\nAction Input:")
    is_last = "\n" not in given.strip() or _is_json(given)
    return bool(found) and is_last and before.rstrip().rpartition("\n")[2].startswith("Action:")


def _is_opened_by(opener: str, text: str) -> bool:
    """Whether only a name and JSON, whole or not, follow the last `opener`."""
    before, found, call = text.rpartition(opener)
    name, brace, arguments = call.partition("{")
    if not found or f"\n{FENCE}\n" in call or before.endswith("`") != before.endswith(FENCE):
        return False
    if not brace:
        return not before.strip() and len(name.split()) <= 1
    return len(name.split()) <= 3 and _is_json(arguments.removesuffix("[END_TOOL_REQUEST]"))


def _is_json(text: str) -> bool:
    """Whole or not."""
    between = "".join(_split_at_quotes(text)[::2])
    for literal in LITERALS:
        between = between.replace(literal, "")
    return not between.strip(_BETWEEN_STRINGS)


def _ends_in_a_json_call(text: str) -> bool:
    """An object, or the last in an array, with just a name and arguments."""
    text = text.removesuffix("]").rstrip()
    if not text.endswith("}") or not any(f'"{key}"' in text for key in _ARGUMENTS):
        return False
    if '"parameters"' in text and any(mark in "".join(text.split()) for mark in _OF_A_SCHEMA):
        return False  # It defines a tool.
    fields = {key: value for key, value in _last_object(text).items() if key not in _INCIDENTAL}
    if len(fields) == 1:
        return fields.keys() <= _ENVELOPES
    named = any(fields[key] == '"' for key in fields.keys() & _NAMES)
    given = any(fields[key] == "{" or key == "arguments" for key in fields.keys() & _ARGUMENTS)
    return len(fields) == 2 and named and given


def _last_object(text: str) -> dict[str, str]:
    """The keys of the JSON object that ends the text, each with the first character of its value."""
    fields: dict[str, str] = {}
    parts, depth = _split_at_quotes(text), 0
    for place in range(len(parts) - 1, -1, -2):
        between = parts[place]
        depth += between.count("}") - between.count("{")
        if depth <= 0:
            return fields
        if depth == 1 and place and between.lstrip().startswith(":"):
            fields[parts[place - 1]] = between.lstrip(": \t\r\n")[:1] or '"'
    return {}


def _split_at_quotes(json: str) -> list[str]:
    """What lies between the strings, and the strings, by turns."""
    return json.replace("\\\\", "").replace('\\"', "").split('"')
