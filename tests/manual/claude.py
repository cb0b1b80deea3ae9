"""Stands in for `claude -p`. It replays a recorded session: the transcript, the hooks and the answer."""

import json
import re
import subprocess
from datetime import UTC, datetime
from pathlib import Path

RECORDING = Path(__file__).parents[1] / "recordings/claude-code/healthy-text"
SETTINGS = Path.home() / ".claude/settings.json"

(recorded,) = RECORDING.glob("transcripts/*/*.jsonl")
transcript = SETTINGS.parent / "projects/work" / recorded.name
transcript.parent.mkdir(parents=True, exist_ok=True)
text = recorded.read_text().replace("/night/shop", str(Path.cwd()))
transcript.write_text(re.sub(r"\d{4}-\d\d-\d\dT[\d:.]+Z", datetime.now(UTC).isoformat(), text))

hooks = json.loads(SETTINGS.read_text())["hooks"] if SETTINGS.exists() else {}
for line in (RECORDING / "hooks.jsonl").read_text().splitlines():
    payload = json.loads(line) | {"transcript_path": str(transcript)}
    for group in hooks.get(payload["hook_event_name"], ()):
        for hook in group["hooks"]:
            subprocess.run(
                hook["command"], shell=True, input=json.dumps(payload).encode(), capture_output=True
            )
print((RECORDING / "stdout").read_text(), end="")
