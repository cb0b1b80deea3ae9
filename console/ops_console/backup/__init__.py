"""Backups of the record: making, comparing and restoring them."""
