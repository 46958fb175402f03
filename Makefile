PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
NEWEST := $(CURDIR)/.venv-newest/bin
OF_DBT := projects scheduled_runs

# These run outside dbt and only on DuckDB, so the rules that keep SQL portable do not bind them.
SCRIPTS := benchmarks/console/year.sql ingestion/grifo/demo/sources.sql
SCRIPT_RULES := capitalisation,LT01,LT05,LT12

export PATH := $(BIN):$(PATH)
export DO_NOT_TRACK := 1
export DBT_SEND_ANONYMOUS_USAGE_STATS := false

.PHONY: install test test-slow test-scale test-fabric test-newest conformance lint demo bench faults references lock

# Where Python may write no bytecode, each process that a test starts would compile the package again.
install: .venv/.installed
	$(BIN)/python -m compileall -q ingestion/grifo

.venv/.installed: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	touch $@

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not slow and not scale"

test-slow: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m slow

# S3, Kafka and Spark. Without micromamba or Java, the tests that need them skip.
test-scale: .venv/.installed-scale $(if $(shell command -v micromamba),.venv-s3/.installed)
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m scale ingestion/tests/scale

.venv/.installed-scale: .venv/.installed
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[kafka,spark]'
	touch $@

.venv-s3/.installed: ingestion/tests/scale/programs.txt
	rm -rf $(@D)
	micromamba create --yes --quiet --prefix $(CURDIR)/$(@D) --override-channels --channel conda-forge --file $<
	touch $@

# The quick tests and those of a dbt project, on the newest Python and dbt-core that Grifo supports.
test-newest: .venv-newest/.installed
	$(NEWEST)/python -m compileall -q ingestion/grifo
	PATH=$(NEWEST):$$PATH pytest --numprocesses 2 --dist loadfile -m "not slow and not scale"
	PATH=$(NEWEST):$$PATH pytest --numprocesses 2 --dist loadfile $(OF_DBT:%=ingestion/tests/transform/test_%.py)

# That dbt-core asks for a parser that has no wheel, and builds without it.
.venv-newest/.installed: pyproject.toml constraints.txt
	rm -rf $(@D)
	micromamba create --yes --quiet --prefix $(CURDIR)/$(@D) --override-channels --channel conda-forge python=3.13 pip
	$(NEWEST)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	$(NEWEST)/pip install --quiet --disable-pip-version-check --no-deps dbt-core==1.12.8
	touch $@

# The Warehouse suite on a tenant, after `az login`: make test-fabric WORKSPACE=ID. `test-slow` runs it on a stand-in.
test-fabric: install
	$(if $(WORKSPACE),,$(error Name the workspace: make test-fabric WORKSPACE=ID))
	GRIFO_TEST_WORKSPACE=$(WORKSPACE) $(BIN)/pytest ingestion/tests/fabric/test_warehouse.py ingestion/tests/fabric/test_values.py

# Other makers' readers and parsers, in environments of their own. Without micromamba, the checks that need it skip.
conformance: install .venv-conformance/.installed $(if $(shell command -v micromamba),.venv-programs/.installed)
	$(BIN)/pytest conformance

.venv-conformance/.installed: conformance/requirements.txt
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --no-deps --no-compile --requirement $<
	touch $@

.venv-programs/.installed: conformance/programs.txt
	rm -rf $(@D)
	micromamba create --yes --quiet --prefix $(CURDIR)/$(@D) --override-channels --channel conda-forge --file $<
	touch $@

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/sqlfluff lint --disable-progress-bar .
	$(BIN)/sqlfluff lint --disable-progress-bar --disregard-sqlfluffignores --templater raw --rules $(SCRIPT_RULES) $(SCRIPTS)

demo: install
	rm -rf demo
	$(BIN)/grifo demo demo

# dlt and Soda get an environment of their own. To run less: make bench CASES="csv many" ROUNDS=1
bench: .venv/.installed-scale .venv-peers/.installed
	PYTHONPATH=benchmarks:ingestion/tests $(BIN)/python -m speed --peers .venv-peers/bin/python $(if $(ROUNDS),--rounds $(ROUNDS)) $(CASES)

.venv-peers/.installed: benchmarks/speed/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

faults: install
	PYTHONPATH=ingestion/tests $(BIN)/python -m faults.campaign

# Run it after changing a control table in ingestion/grifo/lake/tables.py.
references: install
	$(BIN)/python tools/references.py

# Pins the newest versions that pyproject.toml allows.
lock:
	rm -rf .venv
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev,kafka,spark]'
	$(BIN)/pip freeze --exclude-editable > constraints.txt
