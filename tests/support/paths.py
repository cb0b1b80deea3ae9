"""Where the project's files are."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
CONFIG = ROOT / "config"
DOCS = ROOT / "docs"
PROGRAMS = ROOT / "tests" / "support" / "programs"  # Agents and stand-ins that tests run as processes.
SHARED_DATA = ROOT.parent / "shared" / "data"  # Public recordings, which are not part of the project.
