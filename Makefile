ifeq ($(OS),Windows_NT)
PYTHON ?= py -3.15
VENV := .venv/Scripts/python
else
PYTHON ?= python3.15
VENV := .venv/bin/python
endif
BIN := $(dir $(VENV))

.PHONY: install demo test lint

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(VENV) -m pip install --quiet --editable ".[dev]"
	$(VENV) -c "open('.venv/installed', 'w').close()"

demo: install
	$(BIN)dialin simulate groove

lint: install
	$(BIN)ruff check .
	$(BIN)ruff format --check .
	$(BIN)mypy
	$(BIN)lint-imports

test: lint
	$(BIN)pytest -n auto
