"""Telling people: alerts become notices, and notices, reports and filed findings are delivered."""
