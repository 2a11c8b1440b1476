PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo docs test

demo: .venv/.base
	mkdir -p demo
	$(BIN)/python examples/forum.py write demo/forum.csv
	$(BIN)/stancekit predict demo/forum.csv -t "nuclear power" -o demo/out.csv
	test -f demo/sheet.xlsx || $(BIN)/stancekit sample demo/out.csv -n 200 -o demo/sheet.xlsx
	$(BIN)/python examples/forum.py label demo/sheet.xlsx
	$(BIN)/stancekit estimate demo/out.csv --gold demo/sheet.xlsx
	$(BIN)/stancekit report demo/out.csv --gold demo/sheet.xlsx --by district -o demo/report.html

docs: .venv/.dev
	$(BIN)/python scripts/write_reference.py
	$(BIN)/mkdocs build

test: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

.venv/.base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python scripts/install_torch.py
	$(BIN)/pip install --quiet -e .
	touch $@

.venv/.dev: .venv/.base
	$(BIN)/pip install --quiet -e ".[dev]"
	touch $@
