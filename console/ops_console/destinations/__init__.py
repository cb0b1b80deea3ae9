"""Talks to each kind of destination. `rules/notify/` decides when, and `service/deliveries.py` calls it."""
