PYTHON ?= python3
BIN := .venv/bin

# The tests start hundreds of processes, each of which would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint check bench soak screenshot config

demo: .venv/.base
	$(BIN)/ops-console demo

test: .venv/.dev
	$(BIN)/pytest -n 4 --dist loadfile -q

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check: lint test

# `make bench ONLY=hook` runs one benchmark.
bench: .venv/.dev .venv/.bench
	$(BIN)/python -m tests.benchmarks $(ONLY)

soak: .venv/.dev
	$(BIN)/python -m tests.soak $(ONLY)

config: .venv/.dev
	$(BIN)/python -m tests.generated

screenshot: .venv/.dev
	$(BIN)/python -m tests.screenshot

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
