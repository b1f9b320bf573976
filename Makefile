PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test lint bench

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

demo: $(INSTALLED)
	$(BIN)/karpsim run stuck-drift --db demo.db --name all-pools
	$(BIN)/karpsim run stuck-drift --db demo.db --name reachable --set karpenter.topologyDomains=reachable
	$(BIN)/karpsim report all-pools reachable --db demo.db -o demo.html

test: $(INSTALLED)
	$(BIN)/pytest --quiet --numprocesses auto

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(INSTALLED)
	$(BIN)/pytest --quiet --capture=no -m benchmark tests/benchmarks
