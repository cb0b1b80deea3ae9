"""The process to which a wrapped command exports.

It is apart from the wrapper so that, if that is killed or frozen, the command still gets its answers at once
and the user's own endpoint still gets everything.
"""
