"""The ready-made reviewer: an agent CLI whose only tools are those of this package's MCP server."""
