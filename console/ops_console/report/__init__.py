"""The account of one night, read from the record. The CLI, the morning's notice and the UI share it."""
