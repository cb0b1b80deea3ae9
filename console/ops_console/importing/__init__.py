"""Reads recordings into history events. Each format is a module in `formats`."""
