PYTHON ?= python3
VENV ?= .venv
EXTRAS ?= dev
BIN = $(VENV)/bin

.PHONY: demo test test-notebook test-oldest test-slow lint package

demo: $(VENV)/.ready
	$(BIN)/ueba demo

test: $(VENV)/.ready
	$(BIN)/pytest -n auto --dist loadfile

# The engine's tests on the oldest Python that Splunk runs.
test-oldest:
	$(MAKE) PYTHON=python3.9 VENV=$(VENV)/oldest $(VENV)/oldest/.ready
	$(VENV)/oldest/bin/pytest -n auto --dist loadfile tests/engine

# pyarrow imports pandas wherever it is installed, so the API's tests with it have an environment of their own.
test-notebook:
	$(MAKE) EXTRAS=dev,notebook VENV=$(VENV)/notebook $(VENV)/notebook/.ready
	$(VENV)/notebook/bin/pytest -n auto --dist loadfile tests/api

test-slow: $(VENV)/.ready
	$(BIN)/pytest -m slow

lint: $(VENV)/.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

package:
	$(PYTHON) package.py --python 3.9
	$(PYTHON) package.py --python 3.13

$(VENV)/.ready: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --upgrade pip
	$(BIN)/python -m pip install --quiet --no-compile --editable '.[$(EXTRAS)]'
	touch $@
