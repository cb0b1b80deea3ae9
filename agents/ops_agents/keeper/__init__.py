"""Starts a command so that all its descendants can be found, and so that it needs nothing of its caller.

The command's parent is a small process, the keeper (`main`), which the caller holds by a `handle`. The keeper
adopts the orphans of the command's `family`, and forks a `relay` for each output that the caller reads along,
and the scribe that keeps those outputs.

macOS tells less than Linux. There an orphan is known only by OPS_FAMILY in its environment, a script's own
`kill 0` counts as a stop, and a paused command goes on only when its whole job is resumed. Neither a tmux
server nor a server that has overwritten its environment is spared when the family is ended.
"""
