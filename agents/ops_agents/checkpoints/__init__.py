"""Checkpoints: what one leg leaves for the next. They are never masked or trimmed, so stay off the log."""
