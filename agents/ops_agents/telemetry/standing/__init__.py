"""The sidecar's receiver. With no wrapper to say so, it must find where each run begins and ends.

It recognises the calls of a Python leg or a watched CLI only if those use its own home. Two instrumentations
of one call may count twice if a restart falls between their spans. If they send bare calls through separate
exporters, the first few may each show as a run.
"""
