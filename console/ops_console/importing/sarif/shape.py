"""The parts of SARIF 2.1 that are read, and decoding them within limits.

Lists may be null, since tools written in Go and C# often say that for an empty one.
"""

import codecs
from typing import IO, Any, Literal, TypeVar

import msgspec

from ops_agents.bounded import with_whole_characters
from ops_bus.events.base import Words

MAX_BYTES = 256 * 2**20
MAX_VALUES = 10_000_000
MAX_OBJECTS = 4_000_000
MAX_RUNS = 10_000
MAX_RESULTS = 200_000

T = TypeVar("T")
Level = Literal["none", "note", "warning", "error"]


class BadSarif(ValueError):
    """The file cannot stand for a scan."""


class Part(msgspec.Struct, rename="camel", frozen=True, gc=False):
    pass


class Message(Part, frozen=True):
    text: str = ""
    id: str = ""
    arguments: list[str] | None = None


class ArtifactLocation(Part, frozen=True):
    uri: str = ""
    uri_base_id: str = ""
    index: int = -1


class Artifact(Part, frozen=True):
    location: ArtifactLocation = ArtifactLocation()


class Region(Part, frozen=True):
    start_line: int = 0
    start_column: int = 1
    end_line: int = 0
    end_column: int = 0
    snippet: Message | None = None


class PhysicalLocation(Part, frozen=True):
    artifact_location: ArtifactLocation = ArtifactLocation()
    region: Region | None = None


class LogicalLocation(Part, frozen=True):
    name: str = ""
    fully_qualified_name: str = ""


class Location(Part, frozen=True):
    physical_location: PhysicalLocation = PhysicalLocation()
    logical_locations: list[LogicalLocation] | None = None


class Properties(Part, frozen=True):
    """The standard leaves these to each tool, so any type may come."""

    security_severity: Any = msgspec.field(default=None, name="security-severity")
    issue_severity: Any = msgspec.field(default=None, name="issue_severity")


class Configuration(Part, frozen=True):
    level: Level | None = None


class Rule(Part, frozen=True):
    id: str
    help_uri: str | None = None
    short_description: Message | None = None
    message_strings: dict[str, Message] = {}
    default_configuration: Configuration | None = None
    properties: Properties | None = None


class ComponentReference(Part, frozen=True):
    index: int = -1


class Reference(Part, frozen=True):
    id: str = ""
    index: int = -1
    tool_component: ComponentReference = ComponentReference()


class Component(Part, frozen=True):
    name: Words
    version: Any = None
    rules: list[Rule] | None = None
    global_message_strings: dict[str, Message] = {}


class Tool(Part, frozen=True):
    driver: Component
    extensions: list[Component] | None = None


class Suppression(Part, frozen=True):
    status: Literal["accepted", "underReview", "rejected"] | None = None


class Result(Part, frozen=True):
    message: Message
    rule_id: str | None = None
    rule_index: int = -1
    rule: Reference = Reference()
    kind: Literal["fail", "open", "review", "pass", "notApplicable", "informational"] = "fail"
    level: Level | None = None
    locations: list[Location] | None = None
    suppressions: list[Suppression] | None = None
    baseline_state: str | None = None
    properties: Properties | None = None


class Notification(Part, frozen=True):
    message: Message = Message()
    level: Level = "warning"
    descriptor: Reference = Reference()
    locations: list[Location] | None = None


class Override(Part, frozen=True):
    descriptor: Reference
    configuration: Configuration


class Invocation(Part, frozen=True):
    execution_successful: bool = True
    tool_execution_notifications: list[Notification] | None = None
    tool_configuration_notifications: list[Notification] | None = None
    rule_configuration_overrides: list[Override] | None = None


class RunProperties(Part, frozen=True):
    metrics: msgspec.Raw = msgspec.Raw(b"null")  # Another tool's may have any shape.


class Run(Part, frozen=True):
    tool: Tool
    results: list[msgspec.Raw] | None = None  # Counted before they are decoded.
    invocations: list[Invocation] | None = None
    artifacts: list[Artifact] | None = None
    original_uri_base_ids: dict[str, ArtifactLocation] | None = None
    properties: RunProperties | None = None
    external_property_file_references: dict[str, msgspec.Raw] = {}


class Log(Part, frozen=True):
    version: str
    runs: msgspec.Raw = msgspec.Raw(b"null")  # Another version's runs have another shape.


def read_runs(file: IO[bytes]) -> list[Run]:
    """Raises BadSarif."""
    data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise BadSarif(f"it is larger than the limit of {MAX_BYTES // 2**20} MB")
    data = data.removeprefix(codecs.BOM_UTF8)
    if not data or data.isspace():
        raise BadSarif("it is empty")
    if data.count(b",") > MAX_VALUES:  # Tiny values take far more memory than they take of the file.
        raise BadSarif(f"it has more than the limit of {MAX_VALUES:,} values")
    if data.count(b"{") > MAX_OBJECTS:
        raise BadSarif(f"it has more than the limit of {MAX_OBJECTS:,} objects")
    log = decode(data := with_whole_characters(data), Log, "the file")
    if log.version.split(".")[:2] != ["2", "1"]:
        raise BadSarif(f"it is not SARIF 2.1: its version is {log.version[:40]!r}")
    count = 0 if log.runs == msgspec.Raw(b"null") else len(decode(log.runs, list[msgspec.Raw], "`runs`"))
    if not count:
        raise BadSarif("it has no runs")
    if count > MAX_RUNS:
        raise BadSarif(f"it has {count:,} runs; the limit is {MAX_RUNS:,}")
    runs = decode(log.runs, list[Run], "`runs`")
    if (count := sum(len(run.results or ()) for run in runs)) > MAX_RESULTS:
        raise BadSarif(f"it has {count:,} results; the limit is {MAX_RESULTS:,}")
    return runs


def decode(data: bytes | msgspec.Raw, shape: type[T], where: str) -> T:
    try:
        return msgspec.json.decode(data, type=shape)
    except msgspec.ValidationError as error:
        raise BadSarif(f"it is not SARIF 2.1: in {where}: {str(error)[:300]}") from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadSarif(f"it is not JSON in UTF-8, or is cut short: {error}") from error
    except RecursionError as error:
        raise BadSarif("it is nested too deeply") from error
    except MemoryError as error:  # One emoji makes a long text take four bytes for each character.
        raise BadSarif(f"{where} is too large for the memory that this process may use") from error


def item(items: list[T] | None, index: int) -> T | None:
    """SARIF's index for "none" is -1."""
    return items[index] if items and 0 <= index < len(items) else None
