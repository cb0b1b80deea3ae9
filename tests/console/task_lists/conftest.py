import pytest

from ops_console.task_lists.files import ListFile


@pytest.fixture
def saved(tmp_path):
    def save(text, name="list.txt", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return ListFile(tmp_path / name, **options)

    return save
