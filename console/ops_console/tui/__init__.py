"""The terminal console.

Its layers, from the top: `app`, `widgets`, `commands`, `state`, `pages`, `layout`, and then `reading` and
`drawing`. Each imports only those below it.
"""
