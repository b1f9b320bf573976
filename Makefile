PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo reports test lint bench wheel fuzz schema surface pins

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

demo: $(INSTALLED)
	$(BIN)/karpsim run stuck-drift --db demo.db --name all-pools
	$(BIN)/karpsim run stuck-drift --db demo.db --name reachable --set karpenter.topologyDomains=reachable
	$(BIN)/karpsim report all-pools reachable --db demo.db -o demo.html

reports: export KARPSIM_DB = reports.db
reports: $(INSTALLED)
	rm -rf reports.db reports/stuck-drift reports/convergence
	mkdir reports/stuck-drift reports/convergence
	$(BIN)/karpsim run stuck-drift --duration 15m --name all-pools
	$(BIN)/karpsim run stuck-drift --duration 15m --name reachable --set karpenter.topologyDomains=reachable
	$(BIN)/karpsim report all-pools reachable -o reports/stuck-drift/README.md
	cp reports/stuck-drift/README-drift.png reports/stuck-drift.png
	$(BIN)/karpsim run daemonset-loop --report reports/daemonset-loop.html
	$(BIN)/karpsim run working-day --report reports/working-day.html
	$(BIN)/karpsim scale convergence --report reports/convergence/README.md

# Many tests start the command afresh, and each would compile it again where Python does not keep its bytecode.
test: $(INSTALLED)
	$(BIN)/python -m compileall -q sim
	$(BIN)/pytest --quiet --numprocesses auto --dist worksteal

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# An installed copy has its bytecode, which a clone may lack.
bench: $(INSTALLED)
	$(BIN)/python -m compileall -q sim
	$(BIN)/pytest --quiet --capture=no -m benchmark tests/benchmarks

wheel: $(INSTALLED)
	rm -rf dist
	$(BIN)/python -m build --quiet
	.ci/check-wheel $(BIN)/python dist/*.whl

# Each target in turn, or some: make fuzz TARGETS="cron yaml" FUZZ_SECONDS=600
FUZZ_SECONDS ?= 60
fuzz: $(INSTALLED)
	$(BIN)/pip install --quiet --editable '.[fuzz]'
	$(BIN)/python -m tests.fuzz.campaign --seconds $(FUZZ_SECONDS) $(TARGETS)

schema: $(INSTALLED)
	$(BIN)/karpsim scenarios --schema > sim/scenario.schema.json

surface: $(INSTALLED)
	$(BIN)/python -m tests.test_surface

pins: $(INSTALLED)
	$(BIN)/python -m tests.test_pins
