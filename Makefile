PYTHON ?= python3
BIN := .venv/bin
export CLIS_FOLDER ?= .clis
PRODUCERS := $(patsubst tests/producers/pins/%.txt,.producers/%/.installed,$(wildcard tests/producers/pins/*.txt))

# The tests start hundreds of processes, each of which would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint check clis producers recordings bench soak screenshot generated

demo: .venv/.base
	$(BIN)/ops-console demo

test: .venv/.dev
	$(BIN)/pytest -n 5 --dist loadfile -q

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check: lint test

# Nights with the real agent programs; tests/clis/README.md has the options.
clis: .venv/.dev $(CLIS_FOLDER)/.installed
	$(BIN)/python -m tests.clis --only '$(value ONLY)' $(MODE:%=--mode %) $(JOBS:%=--jobs %) $(KEEP:%=--keep)

# Nights with real producers of OpenTelemetry. It takes ONLY, JOBS and KEEP, as `clis` does.
producers: .venv/.dev $(PRODUCERS) .producers/vercel-ai/.installed
	$(BIN)/python -m tests.producers --only '$(value ONLY)' $(JOBS:%=--jobs %) $(KEEP:%=--keep)

recordings: .venv/.dev $(CLIS_FOLDER)/.installed
	$(BIN)/python -m tests.clis.record '$(value ONLY)'

# `make bench ONLY=hook` runs one benchmark.
bench: .venv/.dev .venv/.bench
	$(BIN)/python -m tests.benchmarks $(ONLY)

soak: .venv/.dev
	$(BIN)/python -m tests.soak $(ONLY)

generated: .venv/.dev
	$(BIN)/python -m tests.generated

screenshot: .venv/.dev
	COLORTERM=truecolor $(BIN)/python -m tests.screenshot

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@

$(CLIS_FOLDER)/.installed: tests/clis/package.json
	@command -v npm >/dev/null || { echo "The agent programs need Node.js 20 or later, with npm." >&2; exit 1; }
	mkdir -p $(@D)
	cp $< $(@D)
	npm install --prefix $(@D) --ignore-scripts --no-package-lock --no-audit --no-fund
	touch $@

# The launcher starts every instrumentation that it finds, so each producer has a venv of its own.
.producers/%/.installed: tests/producers/pins/%.txt | $(BIN)/python
	$(PYTHON) -m venv --clear --without-pip $(@D)
	$(BIN)/pip --python $(@D)/bin/python install --quiet --requirement $<
	touch $@

.producers/pydantic-ai-twice/.installed: $(addprefix tests/producers/pins/,pydantic-ai.txt openinference.txt)
.producers/genai-openai-twice/.installed: $(addprefix tests/producers/pins/,genai-openai.txt openinference.txt)

.producers/vercel-ai/.installed: tests/producers/pins/package.json
	@command -v npm >/dev/null || { echo "Vercel's SDK is installed with npm." >&2; exit 1; }
	mkdir -p $(@D)
	cp $< $(@D)
	npm install --prefix $(@D) --ignore-scripts --no-package-lock --no-audit --no-fund
	touch $@
