"""The sidecar's half of an attached session: it turns hooks' notes and the transcript into events."""
