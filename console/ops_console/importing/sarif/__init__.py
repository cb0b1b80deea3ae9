"""Turns an analyser's SARIF 2.1 file into the findings of one scan."""

from ops_console.importing.sarif.last_scan import LastScans
from ops_console.importing.sarif.scan import Scan, read_scan
from ops_console.importing.sarif.shape import BadSarif

__all__ = ["BadSarif", "LastScans", "Scan", "read_scan"]
