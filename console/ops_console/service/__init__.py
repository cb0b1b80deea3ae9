"""The headless service: it folds the log, commits, and performs effects."""
