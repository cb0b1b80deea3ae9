"""`tasks sync --output`: the synced lists, written anywhere but over themselves."""

from pathlib import Path

from ops_console.cli.errors import BadInput
from ops_console.cli.tasks.sources import file_errors
from ops_console.task_lists.files import ListFile

_FILE_TYPES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson")


def write_copies(files: dict[str, ListFile], texts: dict[str, str], output: Path) -> dict[str, str]:
    """Returns where each list went."""
    is_file = output.is_file() or (output.suffix.lower() in _FILE_TYPES and not output.is_dir())
    targets = {_list_for(output, files, texts): output} if is_file else _in_folder(output, files)
    if {path.resolve() for path in targets.values()} & {file.path for file in files.values()}:
        raise BadInput(f"{output} would replace a registered list: use --write, which backs it up")
    with file_errors():
        for name, path in targets.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(files[name].encoded(texts[name]))
    return {name: str(path) for name, path in targets.items()}


def _list_for(output: Path, files: dict[str, ListFile], texts: dict[str, str]) -> str:
    alike = [name for name, file in files.items() if file.path.suffix.lower() == output.suffix.lower()]
    fitting = [name for name in alike if texts[name] != files[name].text] or alike
    if len(fitting) != 1:
        cause = f"{' and '.join(fitting)} would all go there" if fitting else "none is of its type"
        raise BadInput(f"{output} can hold one list, and {cause}: give a folder")
    return fitting[0]


def _in_folder(folder: Path, files: dict[str, ListFile]) -> dict[str, Path]:
    names = [file.path.name for file in files.values()]
    return {
        name: folder / (file.path.name if names.count(file.path.name) == 1 else f"{name}-{file.path.name}")
        for name, file in files.items()
    }
