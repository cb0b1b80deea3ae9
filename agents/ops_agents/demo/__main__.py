import sys

from ops_agents.demo import agents, chores

name, *arguments = sys.argv[1:]
(agents.CAST | chores.CAST)[name](*arguments)
