"""Runs, their legs, and the orders and nudges that they get."""
