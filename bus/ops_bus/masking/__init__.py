"""Keeps secrets out of text: those whose values this process knows, and those that have a known shape.

Workers act on masked text, so ordinary words have to stay. That is why some secrets get through: a plain word
in a sentence, and the later words of an unquoted passphrase that is not a setting on a line of its own.
So does the part of a value that only the service knows, if the sender cut its text in the middle of it.
"""

from ops_bus.masking.text import cut, distinct, mask, mask_id, mask_name, plain, without_escapes

__all__ = ["cut", "distinct", "mask", "mask_id", "mask_name", "plain", "without_escapes"]
