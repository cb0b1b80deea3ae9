"""SARIF for tests: samples from real tools, the real ruff, and small logs made to order."""

import io
import json
import subprocess
import sys

from ops_console.importing.sarif import read_scan
from tests.support.paths import ROOT

SAMPLES = ROOT / "tests/console/importing/sarif/samples"
PAY = """\
import os
import subprocess


def charge(command):
    subprocess.call(command, shell=True)
    assert command
    return total


def charge(command):
    assert command
    return eval(command)  # nosemgrep
"""


def checkout(folder, *marks, above=""):
    """The code that the samples are of, with `above` at the top of each file."""
    (folder / "app").mkdir(parents=True)
    (folder / "app/pay.py").write_text(above + PAY)
    (folder / "app/café menu.py").write_text(above + "import sys\n")
    for mark in marks:
        (folder / mark).touch()
    return folder


def ruff(*paths, select="F,E902", cwd=None):
    options = ["--no-cache", "--isolated", "--exit-zero", "--output-format=sarif", f"--select={select}"]
    command = [sys.executable, "-m", "ruff", "check", *options, *paths]
    return subprocess.run(command, cwd=cwd, capture_output=True, check=True).stdout


def result(uri="", line=1, text="wrong", base="", **fields):
    place = {"artifactLocation": {"uri": uri, "uriBaseId": base}, "region": {"startLine": line}}
    locations = [{"physicalLocation": place}] if uri else []
    return {"ruleId": "R1", "message": {"text": text}, "locations": locations, **fields}


def run(*results, name="Lint", rules=(), **fields):
    return {"tool": {"driver": {"name": name, "rules": rules}}, "results": results, **fields}


def log(*runs):
    return json.dumps({"version": "2.1.0", "runs": runs}).encode()


def sample(name):
    return (SAMPLES / f"{name}.sarif").read_bytes()


def scan(data, **options):
    return read_scan(io.BytesIO(data), **options)


def keys(data, **options):
    return [each.key for each in scan(data, **options).findings]
