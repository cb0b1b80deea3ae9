"""Follows a page as its reader would. `sandbox.follow` starts it, and reads the JSON that it prints.

- A block with a title is written to that file.
- A `toml` block goes into the file that `config init` writes: its keys under the header that is already
  there, and a new table at the end. The page has to apply it.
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
from pathlib import Path

from tests.manual.outside import Outside
from tests.manual.pages import blocks
from tests.manual.shell import Failed, Shell

_PLACEHOLDER = re.compile(r"(?<![$\w{])(RUN|FINDING|INCIDENT|TASK|CHALLENGE|CLAIM|REVIEW)_ID\b(?!=)")
_CONFIG_FILE = "${OPS_CONSOLE_HOME:-$HOME/.config/ops-console}/config.toml"
_PATIENCE = 60  # Seconds.


class Reader:
    def __init__(self, folder, outside):
        self._folder, self._outside, self._shell = folder, outside, Shell(folder, Path.home() / "project")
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
        if not file.exists():
            self._shell.run("ops-console config init")
        _write(file, with_settings(file.read_text(), text))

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


def with_settings(config, block):
    for table in filter(None, re.split(r"(?m)^(?=\[)", block)):
        header = "\n" + table.partition("\n")[0].partition("#")[0].strip() + "\n"
        config = config.replace(header, f"\n{table}\n") if header in config else f"{config}\n{table}\n"
    return config


if __name__ == "__main__":
    page, folder, promise = sys.argv[1:]
    with Outside() as outside:
        reader = Reader(Path(folder), outside)
        failure = reader.follow(Path(page), promise)
        json.dump({"failure": failure, "printed": reader.printed, "posts": outside.posts}, sys.stdout)
