"""`make bench`: runs every benchmark, or those named."""

from tests.benchmarks.figure import run_all

if __name__ == "__main__":
    run_all("tests.benchmarks")
