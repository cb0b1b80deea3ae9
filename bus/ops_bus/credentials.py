"""The values of a command's `credentials`, kept out of what it and its children have recorded."""

from collections.abc import Mapping
from typing import Any

VARIABLE = "OPS_CREDENTIALS"  # Their names, separated by spaces.

_SHORTEST = 6  # Anything shorter would turn up inside ordinary words and ids.


def credentials_in(environment: Mapping[str, str]) -> dict[str, str]:
    values = {name: environment.get(name, "").strip() for name in environment.get(VARIABLE, "").split()}
    return {name: value for name, value in values.items() if len(value) >= _SHORTEST}


def without(credentials: Mapping[str, str], data: Any) -> Any:
    """Text, or decoded JSON, with `$NAME` in the place of each value."""
    if isinstance(data, dict):
        return {key: without(credentials, item) for key, item in data.items()}
    if isinstance(data, list):
        return [without(credentials, item) for item in data]
    if isinstance(data, str):
        for name, value in credentials.items():
            data = data.replace(value, f"${name}")
    return data
