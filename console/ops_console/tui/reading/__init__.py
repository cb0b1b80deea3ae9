"""Reads the record for the pages, off the UI's thread."""
