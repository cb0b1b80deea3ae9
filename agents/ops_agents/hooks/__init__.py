"""The hook that an agent CLI runs at each step of a session.

An agent waits for it, so it only answers from local files and leaves a note for the sidecar or the wrapper.
All that `entry` imports must load in a few milliseconds: no re, typing, contextlib, pathlib or third party.
"""
