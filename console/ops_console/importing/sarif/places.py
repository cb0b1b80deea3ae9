"""Resolves a SARIF location to the path that the tool meant. Nothing here looks at the disk."""

import posixpath
import re
from typing import NamedTuple
from urllib.parse import unquote

from ops_console.importing.sarif.shape import ArtifactLocation, BadSarif, Run, item

MAX_URI = 4096
_MAX_BASES = 20

_FILE = re.compile(r"file:(?://(?:localhost)?(?=/))?", re.IGNORECASE)
_URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_DRIVE = re.compile(r"^/?(?=[a-z]:/)", re.IGNORECASE)


class Place(NamedTuple):
    """A file as the tool named it. A path on a Windows drive starts like `/C:/`."""

    path: str = ""
    base: str = ""  # The absolute folder from which a relative path starts, if the tool says.

    @property
    def is_file(self) -> bool:
        return bool(self.path) and not _URL.match(self.path)

    @property
    def is_absolute(self) -> bool:
        return self.path.startswith("/")


def place_of(location: ArtifactLocation, run: Run) -> Place:
    if not location.uri and (artifact := item(run.artifacts, location.index)):
        location = artifact.location
    place, bases = Place(_path(location.uri)), run.original_uri_base_ids or {}
    for _ in range(_MAX_BASES):
        if not place.is_file or place.is_absolute or location.uri_base_id not in bases:
            return place
        location = bases[location.uri_base_id]
        folder = Place(_path(location.uri))
        if folder.is_absolute:
            return Place(place.path, folder.path)
        if folder.is_file:
            place = Place(posixpath.normpath(f"{folder.path}/{place.path}")[-MAX_URI:])
    raise BadSarif(f"its originalUriBaseIds form a circle, or a chain of more than {_MAX_BASES}")


def _path(uri: str) -> str:
    uri = uri[:MAX_URI]
    if scheme := _FILE.match(uri):
        uri = uri[scheme.end() :]
    elif not uri or _URL.match(uri):
        return uri
    path = unquote(uri).replace("\\", "/").replace("\0", "")
    return posixpath.normpath(_DRIVE.sub("/", path.removeprefix("//") if _DRIVE.match(path[2:]) else path))
