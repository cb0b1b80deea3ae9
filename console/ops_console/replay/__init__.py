"""Replay: folds the recorded log again under another policy, and reports what would change."""
