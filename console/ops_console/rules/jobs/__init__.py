"""Jobs: agents that a sidecar starts."""
