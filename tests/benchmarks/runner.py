import importlib
import pkgutil
import sys


def run_all(package):
    """Print the figures of each module that has a `measure`, or of those named. Exits 1 on a miss."""
    found = sorted(module.name for module in pkgutil.iter_modules(importlib.import_module(package).__path__))
    missed = False
    for name in sys.argv[1:] or [name for name in found if not name.startswith("_")]:
        if measure := getattr(importlib.import_module(f"{package}.{name}"), "measure", None):
            print(name, flush=True)
            for figure in measure():
                print(figure, flush=True)
                missed |= figure.is_missed
    sys.exit(int(missed))
