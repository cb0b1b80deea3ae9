"""The way to the bus: connecting, shipping outboxes, asking questions and receiving mail."""
