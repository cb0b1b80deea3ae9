import pytest


@pytest.fixture(autouse=True)
def _small_parts(monkeypatch):
    """So that a few runs fill several parts of each size."""
    monkeypatch.setattr("ops_console.search.parts.LARGE", 8)
    monkeypatch.setattr("ops_console.search.parts.SMALL", 3)
    monkeypatch.setattr("ops_console.search.parts.OUTPUT_BYTES", 300)
