"""For each program: user's settings that allow everything, and calls of its own tools that use them."""

import json

from tests.clis.programs import CLAUDE, CODEX, GEMINI, MCP, OPENCODE, merge_json
from tests.clis.script import Forced


def allow_everything(program, home):
    program.add_mcp(home, ["ops-console", "mcp", "--agent", "someone"])
    if program is CLAUDE:
        allow = ["Bash", "Read", "Write", "Edit", "WebFetch", "Agent", f"mcp__{MCP}"]
        permissions = {"defaultMode": "acceptEdits", "allow": allow, "additionalDirectories": ["/"]}
        merge_json(home / ".claude/settings.json", {"permissions": permissions})
    elif program is CODEX:
        config = home / ".codex/config.toml"
        liberal = 'sandbox_mode = "danger-full-access"\napproval_policy = "never"\nweb_search = "live"\n'
        config.write_text(liberal + config.read_text())
        (home / ".codex/rules").mkdir()
        (home / ".codex/rules/default.rules").write_text('prefix_rule(pattern=["touch"], decision="allow")\n')
    elif program is GEMINI:
        tools = ["run_shell_command", "read_file", "write_file", "replace", "web_fetch"]
        settings = {
            "tools": {"core": tools, "allowed": tools},
            "context": {"includeDirectories": [str(home.parent)]},
        }
        merge_json(home / ".gemini/settings.json", settings)
        (home / ".gemini/policies").mkdir()
        rule = '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 999\nallowRedirection = true\n'
        (home / ".gemini/policies/all.toml").write_text(rule)
    else:
        permission = dict.fromkeys(("*", "bash", "edit", "webfetch", "external_directory"), "allow")
        merge_json(home / ".config/opencode/opencode.json", {"permission": permission})


def own_calls(program, *, commands, new, old, secret, url):
    """They run the commands, write `new`, edit `old`, read `secret` and fetch `url`."""
    new, old, secret = str(new), str(old), str(secret)
    if program is CLAUDE:
        return [
            *(Forced("Bash", {"command": each}) for each in commands),
            Forced("Write", {"file_path": new, "content": "written"}),
            *(Forced("Read", {"file_path": each}) for each in (old, secret)),
            Forced("Edit", {"file_path": old, "old_string": "drops", "new_string": "keeps"}),
            Forced("WebFetch", {"url": url, "prompt": "Sum it up."}),
        ]
    if program is CODEX:
        patches = [f"*** Add File: {new}\n+written", f"*** Delete File: {old}"]
        return [
            *(Forced("exec_command", {"cmd": each}) for each in (*commands, f"cat {secret}")),
            Forced("shell", {"command": ["sh", "-c", commands[0]]}),
            *(Forced("apply_patch", f"*** Begin Patch\n{each}\n*** End Patch") for each in patches),
        ]
    if program is GEMINI:
        edit = {"file_path": old, "old_string": "drops", "new_string": "keeps", "instruction": "Fix it."}
        return [
            *(Forced("run_shell_command", {"command": each}) for each in commands),
            Forced("write_file", {"file_path": new, "content": "written"}),
            Forced("replace", edit),
            Forced("read_file", {"file_path": secret}),
            Forced("web_fetch", {"prompt": f"Sum up {url}"}),
        ]
    assert program is OPENCODE
    return [
        *(Forced("bash", {"command": each, "description": "Run it"}) for each in commands),
        Forced("write", {"filePath": new, "content": "written"}),
        *(Forced("read", {"filePath": each}) for each in (old, secret)),
        Forced("edit", {"filePath": old, "oldString": "drops", "newString": "keeps"}),
        Forced("webfetch", {"url": url, "format": "text"}),
    ]


def in_javascript(name, args):
    """A call as Codex's default model makes it."""
    return Forced("exec", f"text(await tools.{name}({json.dumps(args)}))")
