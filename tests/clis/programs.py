"""How each agent program is pointed at the model server, started, and asked for a tool."""

import json
import re

from ops_agents.clis.registry import CLIS
from tests.clis.apis import Anthropic, Google, OpenAI
from tests.clis.sandbox import MODULES, PLATFORM
from tests.clis.script import LOOK, SUBTASK, Delegate, Forced, Reply, Shell, Tool, call, shell

KEY = "sk-dummy-key-for-the-scripted-model"
MCP = "ops-console"
COUNTED = Reply("There are 12 files.")
SUMMARY = "The work so far: the tests were run, and the date parser is at fault."


def merge_json(path, settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    present = json.loads(path.read_text()) if path.exists() else {}
    path.write_text(json.dumps(present | settings, indent=2))


class Program:
    """`command` takes an `output` of "stream", "json" or "text"; or "terminal" for an interactive session.

    Without `allowed`, the program has no leave to run a command that writes. `model=""` is its default.
    """

    hook_events = ()
    quit = "/quit"
    escapes = 1  # Presses of the key that interrupt a turn.

    def add_hook(self, home, command):
        hooks = {event: [{"hooks": [{"type": "command", "command": command}]}] for event in self.hook_events}
        merge_json(home / self.hook_file, {"hooks": hooks})

    def tool_call(self, wanted, request):
        match wanted:
            case Shell():
                return self.shell(wanted, request)
            case Delegate():
                return self.delegate(wanted, request)
            case Forced():
                return wanted.name, wanted.args
        return self.offered(wanted.name, request), wanted.args

    def offered(self, name, request):
        return next((tool for tool in self.api.tools(request) if tool.endswith(name)), None)

    def side_reply(self, request):
        """The text for a request that takes no step of the script, or None."""
        return None if self.api.tools(request) else SUMMARY

    def subagent(self, answer=COUNTED):
        """Steps that give a subagent work, and wait for its answer."""
        return [call(Delegate([shell("echo 12 files"), answer]))]

    def compaction(self):
        """Steps that fill the context, so that the program compacts it."""
        return [LOOK, shell("seq 20", context=self.full_context)]

    def subscribe(self, environment):
        """Does what it takes for the program to be told when a usage limit resets."""

    def expect_compaction(self, home):
        """Makes the settings that `compaction` needs."""


class ClaudeCode(Program):
    name = "claude-code"
    path = MODULES / f"@anthropic-ai/claude-code-{PLATFORM}/claude"
    api = Anthropic()
    model = "claude-sonnet-4-5"
    full_context = 90_000
    hook_file = ".claude/settings.json"
    transcripts = ".claude/projects"
    hook_events = (
        *("SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PermissionDenied"),
        *("PostToolUse", "PostToolUseFailure", "PostToolBatch", "Notification", "SubagentStart"),
        *("SubagentStop", "PreCompact", "PostCompact", "Interrupt", "Stop", "StopFailure", "SessionEnd"),
    )

    quit = "/exit"
    asking = {"allowed": False, "extra": ["--permission-mode", "default"]}  # Options for `Stage.command`.
    with_schema = {"extra": ["--json-schema", '{"type": "object"}']}
    with_cents = {"extra": ["--max-budget-usd", "0.015"]}

    def add_mcp(self, home, command):
        merge_json(home / ".claude.json", {"mcpServers": {MCP: {"command": command[0], "args": command[1:]}}})

    def set_up(self, home, work, url):
        trust = {"customApiKeyResponses": {"approved": [KEY[-20:]]}, "hasCompletedOnboarding": True}
        merge_json(home / ".claude.json", trust | {"projects": {str(work): {"hasTrustDialogAccepted": True}}})
        return {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "1",
            "CLAUDE_CODE_AUTO_COMPACT_WINDOW": "100000",
            "CLAUDE_CODE_PRINT_BG_WAIT_CEILING_MS": "1000",
            "ENABLE_TOOL_SEARCH": "false",
        }

    def subscribe(self, environment):
        environment["CLAUDE_CODE_OAUTH_TOKEN"] = environment.pop("ANTHROPIC_API_KEY")

    def command(self, prompt, output="stream", model=model, allowed=True, resume=None):
        formats = {"stream": ["stream-json", "--verbose"], "json": ["json"]}
        return [
            *([prompt] if output == "terminal" else ["-p", prompt]),
            *(["--model", model] if model else []),
            *(["--output-format", *formats[output]] if output in formats else []),
            *(["--resume", resume] if resume else []),
            *["--permission-mode", "default" if output == "terminal" else "dontAsk"],
            *(["--allowedTools", f"Bash,Agent,mcp__{MCP}"] if allowed else []),
        ]

    def shell(self, wanted, request):
        return "Bash", {"command": wanted.command} | (
            {"run_in_background": True} if wanted.background else {}
        )

    def delegate(self, wanted, request):
        task = {"description": "Count files", "prompt": SUBTASK, "subagent_type": "general-purpose"}
        return "Agent", task | {"run_in_background": wanted.background}

    def side_reply(self, request):
        if "Your task is to create a detailed summary" in "".join(self.api.prompts(request)[-1:]):
            return f"<summary>{SUMMARY}</summary>"
        return super().side_reply(request)


class Codex(Program):
    name = "codex"
    path = MODULES / ".bin/codex"
    api = OpenAI()
    model = "gpt-5.2"
    full_context = 260_000
    hook_file = ".codex/hooks.json"
    transcripts = ".codex/sessions"
    hook_events = (
        *("SessionStart", "UserPromptSubmit", "PreModelRequest", "PreToolUse", "PermissionRequest"),
        *("PostToolUse", "SubagentStart", "SubagentStop", "PreCompact", "PostCompact", "Interrupt", "Stop"),
        "SessionEnd",
    )

    def add_mcp(self, home, command):
        with (home / ".codex/config.toml").open("a") as config:
            config.write(f'[mcp_servers.{MCP}]\ncommand = "{command[0]}"\nargs = {json.dumps(command[1:])}\n')

    def set_up(self, home, work, url):
        (home / ".codex").mkdir()
        (home / ".codex/config.toml").write_text(
            'model_provider = "mock"\ncheck_for_update_on_startup = false\n'
            f'[model_providers.mock]\nname = "mock"\nbase_url = "{url}/v1"\nenv_key = "MOCK_API_KEY"\n'
            'wire_api = "responses"\nrequest_max_retries = 1\nstream_max_retries = 1\n'
            f'[projects."{work}"]\ntrust_level = "trusted"\n'
        )
        return {"MOCK_API_KEY": KEY}

    def command(self, prompt, output="stream", model=model, allowed=True, resume=None):
        return [
            *([] if output == "terminal" else ["exec", "--skip-git-repo-check"]),
            *(["--json"] if output in ("stream", "json") else []),
            *["-s", "danger-full-access" if allowed else "read-only", "--dangerously-bypass-hook-trust"],
            *(["-m", model] if model else []),
            *(["resume", resume] if resume else []),
            prompt,
        ]

    def shell(self, wanted, request):
        args = {"cmd": wanted.command} | ({"yield_time_ms": 250} if wanted.background else {})
        if wanted.needs_leave:
            args |= {"sandbox_permissions": "require_escalated", "justification": "May I write the fix?"}
        if "exec_command" in self.api.tools(request):
            return "exec_command", args
        return self.offered("exec", request), f"text(await tools.exec_command({json.dumps(args)}))"

    def delegate(self, wanted, request):
        return self.offered("spawn_agent", request), {"message": SUBTASK}

    def tool_call(self, wanted, request):
        if wanted == Tool("wait_agent"):
            agents = re.findall(r'agent_id\\": ?\\"([\w-]+)', json.dumps(request["input"]))
            wanted = Tool("wait_agent", {"targets": agents})
        return super().tool_call(wanted, request)

    def subagent(self):
        return [*super().subagent(), call(Tool("wait_agent"))]


class Gemini(Program):
    name = "gemini"
    path = MODULES / ".bin/gemini"
    api = Google()
    model = "gemini-2.5-pro"
    full_context = 120_000
    half_way = "I found the cause. Next I will fix it."
    hook_file = ".gemini/settings.json"
    transcripts = ".gemini/tmp"
    hook_events = (
        *("SessionStart", "BeforeAgent", "BeforeModel", "BeforeToolSelection", "AfterModel", "BeforeTool"),
        *("AfterTool", "Notification", "PreCompress", "AfterAgent", "SessionEnd"),
    )

    def add_mcp(self, home, command):
        server = {"command": command[0], "args": command[1:], "trust": True}
        merge_json(home / self.hook_file, {"mcpServers": {MCP: server}})

    def set_up(self, home, work, url):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"maxAttempts": 2, "enableAutoUpdate": False},
            "privacy": {"usageStatisticsEnabled": False},
        }
        merge_json(home / ".gemini/settings.json", settings)
        return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY, "GEMINI_CLI_TRUST_WORKSPACE": "true"}

    def command(self, prompt, output="stream", model=model, allowed=True, resume=None):
        formats = {"stream": "stream-json", "json": "json"}
        return [
            *["-i" if output == "terminal" else "-p", prompt],
            *(["-m", model] if model else []),
            *(["--output-format", formats[output]] if output in formats else []),
            *(["--resume", resume] if resume else []),
            *(["--yolo"] if allowed else []),
        ]

    def shell(self, wanted, request):
        background = {"is_background": True} if wanted.background else {}
        return "run_shell_command", {"command": wanted.command} | background

    def delegate(self, wanted, request):
        return "invoke_agent", {"agent_name": "generalist", "prompt": SUBTASK}

    def subagent(self):
        return super().subagent(call(Tool("complete_task", {"result": {"response": COUNTED.text}})))

    def side_reply(self, request):
        if request.get("generationConfig", {}).get("responseMimeType") == "application/json":
            route = {"complexity_reasoning": "Hard.", "complexity_score": 90, "model_choice": "pro"}
            goes_on = self.half_way in json.dumps(request["contents"][-2:])
            return json.dumps(route | {"reasoning": "Hard.", "next_speaker": "model" if goes_on else "user"})
        return super().side_reply(request)

    def compaction(self):
        """It compacts only before a prompt, so its check of who speaks next has to make one."""
        return [LOOK, Reply(self.half_way, context=self.full_context)]

    def expect_compaction(self, home):
        model = {"compressionThreshold": 0.1, "skipNextSpeakerCheck": False}
        merge_json(home / self.hook_file, {"model": model})


class OpenCode(Program):
    name = "opencode"
    path = MODULES / f"opencode-{PLATFORM}/bin/opencode"
    api = Anthropic()
    model = "anthropic/claude-sonnet-4-5"
    full_context = 190_000
    transcripts = ".local/share/opencode"
    quit = "/exit"
    escapes = 2

    def add_hook(self, home, command):
        cli = CLIS[self.name]
        cli.hook_file(cli.settings_file({"HOME": str(home)})).attach(["sh", "-c", command])

    def add_mcp(self, home, command):
        servers = {MCP: {"type": "local", "command": command}}
        merge_json(home / ".config/opencode/opencode.json", {"mcp": servers})

    def set_up(self, home, work, url):
        provider = {"anthropic": {"options": {"baseURL": f"{url}/v1", "apiKey": KEY}}}
        agents = {"asking": {"mode": "primary", "permission": {"bash": "ask"}}}
        merge_json(home / ".config/opencode/opencode.json", {"provider": provider, "agent": agents})
        return {f"OPENCODE_DISABLE_{what}": "1" for what in ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS")}

    def command(self, prompt, output="stream", model=model, allowed=True, resume=None):
        return [
            *([] if output == "terminal" else ["run"]),
            *(["--format", "json"] if output in ("stream", "json") else []),
            *(["-m", model] if model else []),
            *(["--session", resume] if resume else []),
            *([] if allowed else ["--agent", "asking"]),
            *(["--prompt", prompt] if output == "terminal" else [prompt]),
        ]

    def shell(self, wanted, request):
        command = f"{wanted.command} >/dev/null 2>&1 &" if wanted.background else wanted.command
        return "bash", {"command": command, "description": "Run a command"}

    def delegate(self, wanted, request):
        return "task", {"description": "Count files", "prompt": SUBTASK, "subagent_type": "general"}


CLAUDE, GEMINI, CODEX, OPENCODE = ClaudeCode(), Gemini(), Codex(), OpenCode()
PROGRAMS = {program.name: program for program in (CLAUDE, GEMINI, CODEX, OPENCODE)}
