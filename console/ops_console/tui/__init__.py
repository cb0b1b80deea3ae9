"""The console. Pages turn the record into panels, commands turn keys into events, and widgets draw."""
