"""Talking to the bus.

A `Client` runs a `Shipper` on a thread. The shipper opens a link to the `address`, stores its outboxes in the
`stream`, and follows `inboxes`.
"""
