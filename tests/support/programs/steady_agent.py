"""A leg that raises findings until told to stop, and notes each one whose call has returned."""

import sys
import time
from itertools import count
from pathlib import Path

import ops_agents

if __name__ == "__main__":
    folder, name, pause = Path(sys.argv[1]), sys.argv[2], float(sys.argv[3])
    with ops_agents.leg(name, budget="1h") as leg, (folder / f"{name}.keys").open("ab", buffering=0) as keys:
        for number in count():
            leg.finding(f"Fault {number} of {name}", key=f"{name}/{number}", severity="low")
            keys.write(f"{name}/{number}\n".encode())
            if (folder / "stop").exists():
                break
            time.sleep(pause)
        leg.done("Told to stop.")
