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
