"""The rules over the recorded log again, under another policy, and what that would change."""
