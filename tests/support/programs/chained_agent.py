"""An agent that starts its successor as an ordinary child, where its parent's deadline reaches it."""

import subprocess
import sys
import time

import ops_agents


def start(token):
    subprocess.Popen([sys.executable, __file__, token])


if __name__ == "__main__":
    with ops_agents.leg("chain", resume=sys.argv[1] if sys.argv[1:] else None) as leg:
        print(leg.number, flush=True)
        leg.turn("", tools=[{"name": "fetch", "args": {"page": leg.number}}])
        if leg.number == 1:
            leg.handoff([], start=start)
        else:
            time.sleep(120)
