"""The record: one SQLite file with the log, the rows that the rules made of it, and the cursor."""
