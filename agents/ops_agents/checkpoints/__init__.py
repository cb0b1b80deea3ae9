"""What one leg leaves for the next. It is never masked or trimmed, so it stays off the log."""

from hashlib import blake2b
from typing import Any

from ops_agents.checkpoints.error import CheckpointError
from ops_agents.checkpoints.packing import pack, unpack
from ops_agents.checkpoints.storage import Storage

__all__ = ["CheckpointError", "load", "save"]

MAX_CHECKPOINT_BYTES = 256 * 1024 * 1024


def save(storage: Storage, checkpoint: object, owner: str, *, travels: bool) -> str:
    """Returns its name. `owner` keeps equal checkpoints apart. One that `travels` goes on the bus too."""
    data = pack([owner, checkpoint])
    if len(data) > MAX_CHECKPOINT_BYTES:
        raise CheckpointError(
            f"the checkpoint takes {len(data):,} bytes; the limit is {MAX_CHECKPOINT_BYTES:,}"
        )
    storage.put(name := _name(data), data, travels=travels)
    return name


def load(storage: Storage, name: str) -> Any:
    data = storage.get(name)
    if _name(data) != name:
        raise CheckpointError(f"checkpoint {name} is damaged")
    _owner, checkpoint = unpack(data)
    return checkpoint


def _name(data: bytes) -> str:
    return blake2b(data, digest_size=16).hexdigest()
