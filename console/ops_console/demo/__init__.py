"""The demo: a scripted night in a throw-away home."""
