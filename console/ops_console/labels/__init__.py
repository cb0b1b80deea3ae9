"""Labellers, and the monthly audit of what they and the operator have labelled."""
