"""Stands in for an agent with an exporter. Its steps are a JSON list, in the file that its argument names.

A step is a request's body, seconds to sleep, Python code, or last an exit status in a list.
"""

import json
import os
import sys
import time
import urllib.request
from pathlib import Path

opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
for step in json.loads(Path(sys.argv[1]).read_text()):
    if isinstance(step, dict):
        signal = "metrics" if "resourceMetrics" in step else "traces"
        url = f"{os.environ['OTEL_EXPORTER_OTLP_ENDPOINT']}/v1/{signal}"
        headers = {"Content-Type": "application/json", "X-Api-Key": "theirs"}
        opener.open(urllib.request.Request(url, json.dumps(step).encode(), headers)).close()
    elif isinstance(step, str):
        exec(step)
    elif isinstance(step, list):
        sys.exit(step[0])
    else:
        time.sleep(step)
