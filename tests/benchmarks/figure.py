"""A measured figure with its target, and the runner that prints those of the benchmarks or the soak."""

import importlib
import pkgutil
import sys
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    """One measurement, with its target if it has one."""

    name: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None

    @property
    def is_missed(self):
        too_high = self.at_most is not None and self.value > self.at_most
        return too_high or (self.at_least is not None and self.value < self.at_least)

    def __str__(self):
        limits = (("<=", self.at_most), (">=", self.at_least))
        target = " ".join(f"{sign} {limit:,g}" for sign, limit in limits if limit is not None)
        verdict = ("MISSED " if self.is_missed else "met ") + target if target else ""
        value = f"{self.value:,.0f}" if abs(self.value) >= 1000 else f"{self.value:.3g}"
        return f"  {self.name:<66}{value:>10} {self.unit:<10}{verdict}".rstrip()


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
