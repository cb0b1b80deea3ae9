"""Reading the record, for the console, the commands, the report and the metrics."""
