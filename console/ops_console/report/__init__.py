"""The account of a night or a period, from the record. The CLI, the morning's notice and the UI share it."""
