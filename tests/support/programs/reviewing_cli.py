"""Stands in for `claude` as a reviewer. The last quoted line tells it: `Please DECISION TEXT`."""

import json
import os
import subprocess
import sys
import time

(servers,) = json.loads(sys.argv[sys.argv.index("--mcp-config") + 1]).values()
(server,) = servers.values()
last = [line for line in sys.stdin.read().splitlines() if line.startswith(">")][-1]
decision, _, text = last.rpartition("Please ")[2].partition(" ")
if decision == "hang":
    time.sleep(600)


def say(**record):
    print(json.dumps(record | {"session_id": str(os.getpid())}), flush=True)


say(type="system", subtype="init")
calls = {"run_check": {"command": "uname"}, "ops_give_verdict": {"decision": decision, "text": text}}
for name, arguments in calls.items():
    request = {"id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
    answer = subprocess.check_output([server["command"], *server["args"]], input=json.dumps(request).encode())
    use = {"type": "tool_use", "id": name, "name": f"mcp__ops-review__{name}", "input": arguments}
    say(type="assistant", message={"id": name, "type": "message", "role": "assistant", "content": [use]})
    result = {"type": "tool_result", "tool_use_id": name, "content": json.loads(answer)["result"]["content"]}
    say(type="user", message={"content": [result]})
say(type="result", subtype="success", is_error=False, result="I have given my verdict.")
