"""What the Python agents share: their tool, and their command line."""

import argparse

INSTRUCTIONS = "You check a web shop."

_parser = argparse.ArgumentParser()
_parser.add_argument("tasks", nargs="+", help="Several run side by side.")
_parser.add_argument("--steps", type=int, default=40)
_parser.add_argument("--stream", action="store_true")
_parser.add_argument("--structured", action="store_true")
_parser.add_argument("--private", action="store_true", help="Keep content out of telemetry.")
options = _parser.parse_args()


def fetch(url: str) -> str:
    """Fetches a page.

    Args:
        url: The page's address.
    """
    if url.endswith("/broken"):
        raise ConnectionError(f"{url} reset the connection")
    return "404 Not Found" if url.endswith("/missing") else f"200 OK: the page at {url}"
