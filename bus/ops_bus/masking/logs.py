"""A log whose lines are masked, tracebacks included: an error may quote what an agent said."""

import logging

from ops_bus.masking.text import mask


class MaskingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return mask(super().format(record))


def log_to_stderr(pattern: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(MaskingFormatter(pattern))
    logging.basicConfig(handlers=[handler])
