"""A whole example of an agent CLI's folder. Copied to `ops_agents/clis/toy/`, it works as it is.

The program is `toy -p PROMPT [--resume SESSION]`, and its hooks copy Claude Code's. It prints lines like
these, and keeps them in `~/.toy/sessions/SESSION.jsonl`:

{"toy": "s1", "at": "2026-01-05T02:00:00Z", "prompt": "Fix the build."}
{"toy": "s1", "at": "2026-01-05T02:00:09Z", "id": "m1", "text": "The build is fixed.", "tokens": 12}
"""
