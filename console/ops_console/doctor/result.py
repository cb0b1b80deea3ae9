"""What one check found."""

from typing import Literal

from ops_bus.value import Value


class DoctorResult(Value, omit_defaults=False):
    """As JSON this is public."""

    check: str
    verdict: Literal["ok", "warning", "failed"]
    found: str
    remedy: str = ""


def ok(check: str, found: str) -> DoctorResult:
    return DoctorResult(check=check, verdict="ok", found=found)


def warning(check: str, found: str, remedy: str) -> DoctorResult:
    return DoctorResult(check=check, verdict="warning", found=found, remedy=remedy)


def failed(check: str, found: str, remedy: str) -> DoctorResult:
    return DoctorResult(check=check, verdict="failed", found=found, remedy=remedy)
