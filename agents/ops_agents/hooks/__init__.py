"""The hook that Claude Code, Codex and Gemini CLI run at each step of a session.

An agent waits for it, so it only answers from local files and leaves a note for the sidecar. All that
`entry` imports must load in a few milliseconds: no re, typing, contextlib, pathlib or third party.
"""

from ops_agents.hooks.spool import claim

__all__ = ["claim"]
