"""Finds the cause of a failure: the one line that a person would have searched the output for."""
