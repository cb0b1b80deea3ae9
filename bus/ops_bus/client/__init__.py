"""Talking to the bus: a `Client` runs a `Shipper`, which sends its outboxes over a `link` to `jetstream`."""
