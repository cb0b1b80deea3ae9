"""The service, its record, the command line and the terminal UI."""
