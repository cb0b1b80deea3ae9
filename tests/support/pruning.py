from ops_console.store.pruning import next_pruning
from ops_console.store.record import Record


def prune(path, settings):
    """Does at once what the service does beside its commits."""
    with Record.scratch(path) as record:
        while transaction := next_pruning(record, settings, record.clock().now):
            record.write(transaction)
