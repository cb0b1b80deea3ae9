"""The lines of a Claude Code transcript, with the fields that are read."""

from datetime import datetime
from typing import Any

import msgspec
from msgspec import Raw, Struct


class Attachment(Struct):
    type: str = ""
    total: Any = None


class _Decision(Struct):
    decision: str = ""
    source: str = ""


class ToolResult(Struct, rename="camel"):
    background_task_id: str | None = None
    is_async: bool = False
    agent_id: str | None = None


class _Fork(Struct, rename="camel"):
    session_id: str = ""


class Line(Struct, rename="camel"):
    type: str
    subtype: str = ""
    uuid: str = ""
    parent_uuid: str | None = None
    timestamp: datetime | None = None
    session_id: str = ""
    cwd: str = ""
    entrypoint: str = ""
    is_sidechain: bool = False
    is_meta: bool = False
    is_compact_summary: bool = False
    is_api_error_message: bool = False
    error: Any = None
    forked_from: _Fork | None = None
    quota_limits: Any = None
    tool_denial_kind: str | None = None
    permission_decision: _Decision | None = None
    tool_use_result: ToolResult | list[Any] | str | None = None
    message: Raw = Raw(b"{}")  # Decoded only where it is needed: copies of whole requests come here too.
    attachment: Attachment = msgspec.field(default_factory=Attachment)
    query_source: str = ""
    model_usage: Any = None
    total_cost: float | None = msgspec.field(default=None, name="totalCostUSD")
    has_unknown_model_cost: bool = False

    @property
    def is_denial(self) -> bool:
        """With nobody to ask, a call is recorded as rejected by the user, but on the settings' authority."""
        made = self.permission_decision
        by_the_settings = (
            made is not None and made.decision == "reject" and not made.source.startswith("user")
        )
        return by_the_settings or self.tool_denial_kind == "permission-rule"


decode_line = msgspec.json.Decoder(Line).decode
decode_body = msgspec.json.Decoder(dict[str, Any]).decode
