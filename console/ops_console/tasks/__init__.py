"""Reading the task queue, task lists and their differences, and recurring work."""
