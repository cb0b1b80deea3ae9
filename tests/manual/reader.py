"""Follows a page as its reader would. `sandbox.follow` starts it, and reads the JSON that it prints.

- A block with a title is written to that file.
- A `toml` block is added to the config. The page has to apply it.
- An `sh` or `python` block is run, and must succeed. A line that ends with `# exits N` may do that.
- A `text` block that starts with "ops-console: " is a notice, and one with that title must arrive.
- The watch is started for the first block that uses ops-console, unless that block starts it.
- RUN_ID and the like become the id of the newest such row.
"""

import json
import re
import shlex
import sys
import time
import tomllib
from pathlib import Path

from tests.manual.outside import Outside
from tests.manual.pages import blocks
from tests.manual.shell import Failed, Shell

_PLACEHOLDER = re.compile(r"(?<![$\w{])(RUN|FINDING|INCIDENT|TASK|CHALLENGE|CLAIM|REVIEW)_ID\b(?!=)")
_CONFIG_FILE = "${OPS_CONSOLE_HOME:-$HOME/.config/ops-console}/config.toml"
_PATIENCE = 60  # Seconds.


class Reader:
    def __init__(self, folder, outside):
        self._folder, self._outside, self._shell = folder, outside, Shell(folder, Path.home() / "work")
        self._has_watch = False
        self.printed = ""

    def follow(self, page, promise):
        """The first failure, or nothing."""
        try:
            for block in blocks(page):
                place = f"{page}:{block.line}"
                if not block.not_run:
                    self._do(block, self._outside.redirected(block.text))
            place = f"{page}: afterwards"
            if promise:
                _patiently(self._shell.run, promise)
        except Failed as failure:
            return f"{place}: {failure}"
        return ""

    def _do(self, block, text):
        if block.title:
            _write(self._shell.path(block.title), text)
        elif block.is_config:
            self._add_to_config(text)
        elif block.is_program:
            self._run(block, text)
        elif block.language == "text" and text.startswith("ops-console: "):
            _patiently(self._expect_notice, text.partition("\n")[0])

    def _add_to_config(self, text):
        file = Path(self._shell.run(f'echo "{_CONFIG_FILE}"').strip())
        before = tomllib.loads(file.read_text()) if file.exists() else {}
        _write(file, _as_toml(_merged(before, tomllib.loads(text))))

    def _run(self, block, text):
        if not self._has_watch and re.search("ops-console|ops_agents", text):
            self._has_watch = True
            if "ops-console up" not in text:
                self._shell.run("ops-console up")
        text = _PLACEHOLDER.sub(lambda found: _patiently(self._newest, found[1].lower()), text)
        if block.language == "python":
            _write(file := self._folder / f"line_{block.line}.py", text)
            text = f"PYTHONPATH=. python {shlex.quote(str(file))}"
        self.printed += self._shell.run(text)

    def _newest(self, kind):
        if rows := json.loads(self._shell.run(f"ops-console {kind}s list --limit 1 --json 2> /dev/null")):
            return rows[0]["id"]
        raise Failed(f"no example so far has made a {kind}, so the reader has no {kind.upper()}_ID")

    def _expect_notice(self, title):
        if title not in [post.get("title") for post in self._outside.posts]:
            raise Failed(f"this notice did not arrive, but only {self._outside.posts}")


def _patiently(attempt, argument):
    deadline = time.monotonic() + _PATIENCE
    while True:
        try:
            return attempt(argument)
        except Failed:
            if time.monotonic() > deadline:
                raise
        time.sleep(1)


def _write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def _merged(old, new):
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return new


def _as_toml(table, path=()):
    inner = {key: value for key, value in table.items() if isinstance(value, dict)}
    lines = [f"{json.dumps(key)} = {json.dumps(value)}\n" for key, value in table.items() if key not in inner]
    header = f"[{'.'.join(map(json.dumps, path))}]\n" if path and lines else ""
    return "".join([header, *lines, *(_as_toml(value, (*path, key)) for key, value in inner.items())])


if __name__ == "__main__":
    page, folder, promise = sys.argv[1:]
    with Outside() as outside:
        reader = Reader(Path(folder), outside)
        failure = reader.follow(Path(page), promise)
        json.dump({"failure": failure, "printed": reader.printed, "posts": outside.posts}, sys.stdout)
