"""A leg: one short-lived process of a run. The wrapper is built from the same parts."""
