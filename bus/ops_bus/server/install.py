"""Finding a program, or unpacking it from the distribution's own package, which needs no root."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

_SBIN = "/usr/sbin"
_UNPACKED_FOLDERS = ("usr/sbin", "usr/bin")


class MissingProgram(RuntimeError):
    """A program that cannot be found or fetched. The text gives the command that installs it."""


def program(name: str, package: str) -> Path:
    """The program from PATH or /usr/sbin; failing that, from a package unpacked in the user's cache."""
    if found := shutil.which(name) or shutil.which(name, path=_SBIN):
        return Path(found).absolute()
    import platformdirs

    unpacked = platformdirs.user_cache_path("ops-console") / "packages" / package
    if not unpacked.is_dir():
        _unpack(package, unpacked)
    if found := shutil.which(name, path=os.pathsep.join(str(unpacked / part) for part in _UNPACKED_FOLDERS)):
        return Path(found)
    raise MissingProgram(f"the package in {unpacked} has no program {name}")


def _unpack(package: str, target: Path) -> None:
    if not (shutil.which("apt-get") and shutil.which("dpkg-deb")):
        raise MissingProgram(f"{package} is not installed. Install it with: {_install_command(package)}")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as name:
        work = Path(name)
        (work / "lists/partial").mkdir(parents=True)
        apt = ["apt-get", "-q", "-o", f"Dir::State::Lists={work / 'lists'}", "-o", f"Dir::Cache={work}"]
        try:
            _run([*apt, "update"], work, check=False)  # One stale third-party source must not stop us.
            _run([*apt, "download", package], work)
            for archive in work.glob("*.deb"):
                _run(["dpkg-deb", "-x", str(archive), "root"], work)
            (work / "root").rename(target)
        except (subprocess.SubprocessError, OSError) as error:
            if not target.is_dir():  # Another process may have got there first.
                cause = (getattr(error, "stderr", None) or str(error)).strip()
                remedy = f"Install it with: sudo apt-get install {package}"
                raise MissingProgram(f"cannot fetch {package} ({cause}). {remedy}") from None


def _run(command: list[str], folder: Path, *, check: bool = True) -> None:
    subprocess.run(
        command,
        cwd=folder,
        check=check,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    )


def _install_command(package: str) -> str:
    installers = {"dnf": "sudo dnf install", "pacman": "sudo pacman -S", "apk": "sudo apk add"}
    native = (
        command for tool, command in installers.items() if sys.platform == "linux" and shutil.which(tool)
    )
    return f"{next(native, 'brew install')} {package}"
