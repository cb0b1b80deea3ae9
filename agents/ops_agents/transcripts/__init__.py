"""Readers for the files in which Claude Code, Codex and Gemini CLI record their sessions."""

from ops_agents.transcripts.files import READERS, reader_of, tool_calls
from ops_agents.transcripts.model import Call, Reply
from ops_agents.transcripts.reader import Reader

__all__ = ["READERS", "Call", "Reader", "Reply", "reader_of", "tool_calls"]
