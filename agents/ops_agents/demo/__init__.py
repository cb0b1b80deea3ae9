"""Scripted agents for `ops-console demo`: real processes that use only the public client."""
