"""What the watch knows of each agent CLI: its command line, its hooks, its stream and its transcripts.

Each CLI is a folder here, and `contract.py` says what it holds. The hook imports through this package, so its
`__init__` files import nothing.
"""
