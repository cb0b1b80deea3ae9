"""Reads, compares and fills in task lists, in the forms in which people save them."""
