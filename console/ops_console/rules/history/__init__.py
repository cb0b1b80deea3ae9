"""The past, brought in from recordings and from backups. It alerts nobody."""
