"""A power cut, as harsh as a file system may be: whatever this process has not synced is gone."""

import os
import shutil
import stat


class Disk:
    """Notes each sync from now on. `cut` then takes the rest away."""

    def __init__(self, monkeypatch):
        self.syncs = 0
        self._sizes, self._listed = {}, set()  # By inode.
        sync = os.fsync

        def note(descriptor):
            status = os.fstat(descriptor)
            if stat.S_ISDIR(status.st_mode):
                self._listed |= {entry.inode() for entry in os.scandir(descriptor)}
            else:
                self._sizes[status.st_ino] = status.st_size
                self.syncs += 1
            sync(descriptor)

        monkeypatch.setattr(os, "fsync", note)
        monkeypatch.delattr("fcntl.F_FULLFSYNC", raising=False)

    def cut(self, *folders):
        for path in (path for folder in folders for path in folder.glob("*")):
            status = path.stat()
            if status.st_ino in self._listed:
                synced = path.read_bytes()[: self._sizes.get(status.st_ino, 0)]
                path.write_bytes(synced.ljust(status.st_size, b"\0"))
            else:
                path.unlink()


def lose_stream(home):
    shutil.rmtree(home.folder / "bus/jetstream")
