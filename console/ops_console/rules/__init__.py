"""The rules: a deterministic fold of the log, with no I/O and no clock but the stream's."""
