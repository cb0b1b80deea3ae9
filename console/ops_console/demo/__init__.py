"""A scripted night in a throw-away home."""
