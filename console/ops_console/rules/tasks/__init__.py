"""Tasks: the queue, leases, closing conditions, task lists and proposed workflows."""
