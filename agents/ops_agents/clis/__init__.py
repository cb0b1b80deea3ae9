"""The agent CLIs. Each is one folder here, which `registry` finds by its place.

A folder has `cli.py`, whose `CLI` follows the contract in `contract`, and `hooks.py`, whose `DIALECT` the
hook loads. Hooks import through this package, so its `__init__` files import nothing.
"""
