"""`doctor`: says of each part of the watch what it saw and, if that is bad, what to do."""

from ops_console.doctor.checks import examine

__all__ = ["examine"]
