"""Where one installation keeps its files."""

import os
from pathlib import Path
from typing import NamedTuple

HOME_VARIABLE = "OPS_CONSOLE_HOME"


class Home(NamedTuple):
    """An installation's data folder and config file."""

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
