"""The Prometheus endpoint. Every figure is read from the record, so counters survive a restart."""
