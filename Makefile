PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test lint

demo: .venv/installed
	@$(BIN)/gpudibs demo

test: .venv/installed-dev .cache/node_modules
	$(BIN)/pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Needs Python 3.11+. Name one with PYTHON=...")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[dev]'
	@touch $@ .venv/installed

# Microsoft publishes its manifest schema and card renderer only through npm. Without them, their tests are skipped.
.cache/node_modules:
	-npm install --silent --prefix .cache --no-save --no-package-lock --ignore-scripts \
		@microsoft/app-manifest@1.1.2 adaptivecards@3.0.6

.PHONY: bench bench-all

# Each takes SEED=7, and ONLY=... to run a part. docs/benchmarks.md has the methods.
BENCH_OPTIONS = $(SEED:%=--seed %) $(ONLY:%=--only %)

bench: .venv/installed-dev
	@$(BIN)/python -m tests.benchmarks $(BENCH_OPTIONS) $(TENSORHIVE:%=--tensorhive %)

bench-all: .venv/installed-dev
	@$(BIN)/python -m tests.benchmarks.everything $(BENCH_OPTIONS)
