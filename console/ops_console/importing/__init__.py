"""Imports recordings of past runs into the record."""
