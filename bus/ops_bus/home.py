"""Where one installation keeps its files."""

import os
from pathlib import Path
from typing import NamedTuple

HOME_VARIABLE = "OPS_CONSOLE_HOME"


class Home(NamedTuple):
    """The home is the folder that `OPS_CONSOLE_HOME` names, or else the platform's data folder, with the
    config file in the platform's config folder. Only your user can read what is created there.

    - `config.toml`, `last-good-config.toml`: the settings, and a copy that agents use while they are invalid.
    - `record.db`, `backups/`: the SQLite record, and its copies.
    - `outbox/`, `reserve`: events that the bus does not have yet, and room for them if the disk fills.
    - `output/`, `search/`: runs' output, and a search index that you may delete.
    - `hooks/`, `otlp/`, `told/`: what hooks, telemetry and legs leave for the sidecar.
    - `handoffs/`: checkpoints, and the logs of detached legs.
    - `bus/`: the local nats-server's stream, port, token and log.
    - `service/service.log`: the log of a service that `up` started.
    """

    folder: Path
    config: Path

    @classmethod
    def at(cls, folder: Path) -> "Home":
        return cls(folder, folder / "config.toml")

    @classmethod
    def find(cls) -> "Home":
        if folder := os.environ.get(HOME_VARIABLE):
            return cls.at(Path(folder).expanduser().absolute())
        import platformdirs

        return cls(
            platformdirs.user_data_path("ops-console"),
            platformdirs.user_config_path("ops-console") / "config.toml",
        )

    @property
    def database(self) -> Path:
        return self.folder / "record.db"

    @property
    def output(self) -> Path:
        """The folder of wrapped runs' kept output."""
        return self.folder / "output"

    def environment(self) -> dict[str, str]:
        """What a child process needs to find this home. The platform's own folders need nothing."""
        return {HOME_VARIABLE: str(self.folder)} if self.config.parent == self.folder else {}

    def subfolder(self, name: str) -> Path:
        """A folder in the home, made private to the user if it is new."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = self.folder / name
        path.mkdir(mode=0o700, exist_ok=True)
        return path
