"""Finds the cause of a failure: the one line that a person would have searched the output for.

It goes by English words and by the forms of common tools. An error that was handled can be chosen if it is
near the end, or if the real failure is told with no word of failure.
"""
