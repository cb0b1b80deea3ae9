"""Moves the wall clock of the processes that a test starts, and of no other. It needs a C compiler."""

import struct
import subprocess
from pathlib import Path

SOURCE = Path(__file__).with_name("shifted_clock.c")
_VERSIONS = "LINUX_2.6 { __vdso_clock_gettime; }; LINUX_2.6.39 { __kernel_clock_gettime; };"


class ShiftedClock:
    def __init__(self, folder):
        library, self._file = folder / "shifted_clock.so", folder / "shift"
        (versions := folder / "versions").write_text(_VERSIONS)
        # Go finds a symbol by its version, and then takes its address for its place in the file.
        linking = f"-Wl,-N,-Bdynamic,--version-script={versions}"
        build = ["cc", "-O2", "-shared", "-fPIC", linking, "-o", library, SOURCE]
        subprocess.run(build, check=True, capture_output=True)
        self._file.write_bytes(bytes(8))
        self.environment = {"LD_PRELOAD": str(library), "CLOCK_SHIFT": str(self._file)}

    def shift(self, seconds):
        with self._file.open("r+b") as file:
            file.write(struct.pack("l", seconds))
