"""Keeps secrets out of text: those whose values this process knows, and those that have a known shape."""

from ops_bus.masking.text import cut, distinct, mask, mask_id, mask_name, plain, without_escapes

__all__ = ["cut", "distinct", "mask", "mask_id", "mask_name", "plain", "without_escapes"]
