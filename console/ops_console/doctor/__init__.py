"""`doctor`: says of each part of the watch what it saw and, if that is bad, what to do."""

from ops_console.doctor.checks import check_commands, examine

__all__ = ["check_commands", "examine"]
