"""`python -m ops_agents.demo NAME ARGUMENT...` runs the function of that name."""

import sys

from ops_agents.demo import agents, chores

name, *arguments = sys.argv[1:]
(vars(agents) | vars(chores))[name.replace("-", "_")](*arguments)
