PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint models reference site bench neighbours soak crash-test fuzz

demo: .venv/runtime
	$(BIN)/zajil demo

test: .venv/dev
	scripts/install-programs --if-possible
	$(BIN)/pytest --numprocesses 3 --dist worksteal $(ARGS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --python-version 3.10 packages/zajil-client/src
	$(BIN)/lint-imports

models: .venv/dev
	$(BIN)/python -m scripts.generate_models

reference: .venv/dev
	$(BIN)/python -m scripts.reference

site: .venv/dev
	$(BIN)/mkdocs build --strict

bench: .venv/dev
	scripts/install-programs --if-possible
	$(BIN)/python -m benchmarks $(ARGS)

neighbours: .venv/dev
	scripts/install-programs --if-possible
	$(BIN)/python -m benchmarks.neighbours $(ARGS)

soak: .venv/dev
	scripts/install-programs --if-possible
	$(BIN)/python -m benchmarks.soak $(ARGS)

crash-test: .venv/dev
	scripts/install-programs --if-possible
	$(BIN)/python -m tests.crash $(ARGS)

fuzz: .venv/fuzz
	$(BIN)/python -m tests.fuzz $(ARGS)

.venv/runtime: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "pip>=25.1"
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev: .venv/runtime
	$(BIN)/pip install --quiet --group dev
	touch $@

.venv/fuzz: .venv/dev
	$(BIN)/pip install --quiet --group fuzz
	touch $@
