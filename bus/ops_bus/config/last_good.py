"""The private copy of the home's config as it last was valid, which agents use while it is broken."""

import os
from contextlib import suppress
from pathlib import Path

from ops_bus.home import Home


def last_good_text(config: Path) -> str | None:
    with suppress(OSError, ValueError):
        if copy := _copy_of(config):
            return copy.read_bytes().decode()
    return None


def keep_as_last_good(config: Path, text: str) -> None:
    """A home that cannot be written to goes without."""
    copy = _copy_of(config)
    if copy is None or text == (last_good_text(config) or ""):
        return
    draft = copy.with_name(f".{os.urandom(6).hex()}.partial")
    with suppress(OSError):
        copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            draft.touch(mode=0o600, exist_ok=False)
            draft.write_bytes(text.encode())
            draft.replace(copy)
        finally:
            draft.unlink(missing_ok=True)


def _copy_of(config: Path) -> Path | None:
    home = Home.find()
    return home.folder / "last-good-config.toml" if config == home.config else None
