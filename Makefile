PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test

demo: .venv/.base
	mkdir -p demo
	$(BIN)/stancekit predict examples/posts.csv -t "nuclear power" -o demo/predictions.csv

test: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

.venv/.base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python scripts/install_torch.py
	$(BIN)/pip install --quiet -e .
	touch $@

.venv/.dev: .venv/.base
	$(BIN)/pip install --quiet -e ".[dev]"
	touch $@
