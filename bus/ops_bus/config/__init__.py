"""The settings of config.toml. `schema` and its tables are pure; only `file` reads the disk.

The docstring of a table is shown to users, in the example config.
"""
