# ruff: noqa: RUF001
import pytest

from ops_agents.replies import empty_replies
from ops_agents.replies.empty_replies import EmptyReplies, empty_cause
from ops_agents.replies.reply import Call, Finish, judged

INVOKE = '<invoke name="Bash">\n<parameter name="command">make check</parameter>\n</invoke>'
JSON_CALL = '{"name": "bash", "arguments": {"command": "echo \\"}\\" {"}}'
CALLS = [
    INVOKE,
    f"<function_calls>\n{INVOKE}\n</function_calls>",
    INVOKE.replace("<", "<vendor:").replace("<vendor:/", "</vendor:"),
    INVOKE.partition("</")[0],
    INVOKE.partition("</")[0] + " < in.txt",
    "<execute_command>\n<command>make check</command>\n</execute_command>",
    "<read_file><path>a.py</path></read_file>",
    'Action: search\nAction Input: {\n  "q": "ruff"\n}',
    "Action: search\nAction Input: ruff",
    'functions.exec_command({\n"cmd": "ls"})',
    '[get_weather(city="Paris")]',
    "[Used tool: Bash(ls [a])]",
    "[tool_call: ls for path '.']",
    f"<tool_call>\n{JSON_CALL}\n</tool_call>",
    f"<tool_call>{JSON_CALL}</tool_call><|im_end|>",
    '<tool_call>\n{"name": "bash", "arguments": {"command": "ma',
    "<tool_call>bash<arg_key>command</arg_key><arg_value>ls</arg_value></tool_call>",
    "<function=bash>\n<parameter=command>\nls\n</parameter>\n</function>",
    '<function=bash>{"command": "ls"}',
    f"[TOOL_CALLS][{JSON_CALL}]",
    '[TOOL_CALLS]bash[ARGS]{"command": "ls", "quiet": true}',
    '<|channel|>commentary to=functions.shell <|constrain|>json<|message|>{"cmd": ["ls"]}<|call|>',
    'assistant to=functions.exec_command json\n{"cmd": "ls"}',
    '```tool_code\nprint(default_api.read_file(path="a.py"))\n```',
    'tool_code\nprint(default_api.read_file(path="a.py"))',
    "<tool_code>\nread_file('a.py')\n</tool_code>",
    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>ls\n```json\n{}\n```<｜tool▁call▁end｜>",
    '<｜DSML｜invoke name="ls">\n</｜DSML｜invoke>',
    "<|tool_call_begin|>functions.ls:0<|tool_call_argument_begin|>{}<|tool_call_end|>",
    '<|python_tag|>search.call(query="ruff")<|eom_id|>',
    JSON_CALL,
    f"[{JSON_CALL}, {JSON_CALL}]",
    '{\n  "arguments": "{\\"path\\": \\"a\\"}",\n  "name": "read"\n}',
    '{"name": "ls", "arguments": {}}',
    '{"type": "function", "name": "read", "parameters": {"path": "a", "lines": {"to": 3}}}',
    f'{{"id": "call_1", "type": "function", "function": {JSON_CALL}}}',
]
UNFINISHED = {
    empty_replies.PLACEHOLDER: [
        *("[no response text]", "(No output)", "<empty>", "[Assistant is thinking...]", "[[empty]]"),
        *(
            "*(no content)*",
            "**[sin respuesta]**",
            "_(keine Antwort)._",
            "`(пусто)`",
            "（空）",
            "【応答なし】",
        ),
        *("(nothing to add, waiting for the user)", "(no content)\n(no content)", "\u200b(empty)\n"),
        *("</s>", "<|endoftext|>" * 50, "<｜end▁of▁sentence｜>", "<|im_end|>\n<|im_start|>assistant"),
        *("(no content) [empty]", "{no response}", "{{response}}", "&nbsp;", "```\n(no content)\n```"),
        *("«no response»", "「応答なし」", "_No output_"),
        *("<answer></answer>", "<!-- nothing -->", "No response requested.", "<think>Hm.</think>(silence)"),
    ],
    empty_replies.PUNCTUATION: [
        "...",
        "…",
        ".",
        "。",
        "---",
        "?!",
        "—",
        "[...]",
        "()",
        "```\n```",
        "```json\n\n```",
    ],
    empty_replies.PRINTED_CALL: [
        *CALLS,
        *(f'I will run the 5" check now.\n\n{call}\n' for call in CALLS),
        *(f"Next:\n```xml\n{call}\n```" for call in CALLS),
        f"Let me look. {JSON_CALL}",
        f"Let me look. {INVOKE}",
        *(INVOKE + filler for filler in (".", "\n.", "\n\n(no content)")),
    ],
    empty_replies.ANNOUNCEMENT: [
        *(
            "That covers the parser. Now let me update the tests:",
            "次にテストを更新します：",
            "Voici la suite :\n\n",
        ),
        *("Let me run it: ...", "Next:\n…"),
        *("**Next, the tests:**", "_Now the docs_:", "Now `a.py`:", "```\nls\n```\nNow the rest:"),
        *("Here is the patch:\n```diff", "Here is the patch:\n\n```diff\n```", "The patch:\n```\n```"),
    ],
}
ANSWERS = [
    *("OK", "42", "-1", "はい", "None", "✅", "✓", "👍", "Shipped :tada:", "It is at 12:30", "Use std::"),
    *("[]", "{}", "[{}]", "```json\n[]\n```", "[1, 2]", '["no content"]', "[true]", "[red, green]", "(3, 4)"),
    *("(a)", "(iii)", "[x]", "[OK]", "(a) is right, and so is (b)", "[INFO] all done [exit zero]"),
    *("[the report](https://example.com/r)", "<https://example.com>", "[src/app.py]", "```ls```"),
    *("<promise>COMPLETE</promise>", "<answer>model</answer>", '<result status="ok"/>', "<b>Done</b>"),
    *(
        "```python\nclass Empty:\n```",
        "The line lacked its `else:`",
        "No response requested by the client came.",
    ),
    *("«Bonjour»", "「東京」", "_No changes needed_", "{status: done}", "[report](README)", "Working..."),
    *("<answer>42</answer>", "<changed_files><path>a.py</path></changed_files>", "```ini\n[server]\n```"),
    *("<search_results><item>a</item></search_results>", "Action: none needed", "functions.py is fixed (a)"),
    'Added this schema:\n```json\n{"name": "get_weather", "parameters": {"type": "object"}}\n```',
    "Added to pom.xml:\n```xml\n<parameter>x</parameter>\n```",
    "<b>Note</b> the parser now handles `</tool_call>`.",
    '{"name": "Ada", "age": 36}',
    '{"name": "resnet", "parameters": 25000000}',
    '{"name": "bash", "arguments": {}, "verdict": "safe"}',
    f'{{"worst_call": {JSON_CALL}}}',
    f'{{"count": 1, "calls": [{JSON_CALL}]}}',
    "(" + "A long aside that has much to tell. " * 9 + ")",
    "The parser now handles `<tool_call>` and `</tool_call>`",
    "The stream lacked its closing </invoke>",
    "<tool_call> tags are now parsed (see the tests)",
    "Mistral starts with [TOOL_CALLS] and then gives a list such as {}",
    *(
        f"The model printed this:\n```\n{call}\n```\nThe parser now accepts it (see `parse`)."
        for call in CALLS
    ),
    f"It printed {INVOKE} and stopped. I fixed the template.",
    f"[TOOL_CALLS][{JSON_CALL}] is what it printed. I fixed the template.",
]


@pytest.mark.parametrize(("cause", "text"), [(c, text) for c, texts in UNFINISHED.items() for text in texts])
def test_an_unfinished_reply_is_empty_and_keeps_its_text(cause, text):
    reply = judged(text=text)
    assert (reply.kind, reply.cause) == ("empty", cause)
    assert reply.text == text.rpartition("</think>")[2]


@pytest.mark.parametrize("text", ANSWERS)
def test_an_answer_stays_one(text):
    assert empty_cause(text) == ""


def test_an_announcement_of_a_real_call_is_its_text():
    reply = judged(text="Now the tests:", calls=[Call("bash")])
    assert (reply.kind, reply.text) == ("tools", "Now the tests:")


def test_a_reply_that_the_token_limit_ends_at_a_colon_is_truncated():
    assert judged(Finish.CUT_OFF, text="The causes are:").kind == "truncated"


def test_the_nudge_says_what_is_missing():
    nudge, _ = EmptyReplies().add(empty_replies.PRINTED_CALL, 3)
    assert "unfinished (a tool call printed as text). Nothing was run." in nudge
    assert "Two unfinished replies" in EmptyReplies(1, 1).add(empty_replies.ANNOUNCEMENT, 3)[1]
