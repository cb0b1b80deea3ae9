"""Loops: detectors score each turn and call, and `verdicts` raises one incident for the run.

What the detectors are known to get wrong:

- They miss a reply that repeats a sentence with a different number each time, and an agent that makes a
  different edit before each failing check.
- A slow loop passes as polling if its calls succeed, or if their failures are not marked as such.
- A call with any new argument is a new call, even if only its description changed. Only `near_calls` sees it.
- They flag a fast check that is no known wait and whose answer differs only in a rising count.
- They flag a text that really ends in identical rows, such as an empty game board.
"""
