PYTHON ?= python3
BIN := .venv/bin

.PHONY: report test lint clean

report: .venv/.lab
	$(BIN)/pdais report --out report

test: .venv/.dev
	$(BIN)/pytest --numprocesses auto

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright

clean:
	rm -rf .venv build *.egg-info

.venv/.lab: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: .venv/.lab
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
