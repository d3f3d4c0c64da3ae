PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

BENCHMARKS ?= changelog_speed areas highlights conflict_speed sync_cost fleet backlog digest_replay

.PHONY: install demo test test-real lint bench faults soak

install: $(VENV)/.run

demo: $(VENV)/.run
	@$(BIN)/mirrorbot demo

test: $(VENV)/.test
	$(BIN)/pytest -q -n auto --dist worksteal -m "not real and not thorough"

test-real: $(VENV)/.dev
	$(BIN)/pytest -q -n 2 --dist loadfile -m "real or thorough"

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.dev
	@$(BIN)/python -m compileall -q mirrorbot
	@status=0; for name in $(BENCHMARKS); do \
		$(BIN)/python -m tests.benchmarks.$$name || status=1; echo; \
	done; exit $$status

faults soak: $(VENV)/.dev
	$(BIN)/python -m tests.benchmarks.$@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "mirrorbot needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q --disable-pip-version-check -c constraints.txt -e .
	@$(BIN)/python -m compileall -q mirrorbot
	@touch $@

$(VENV)/.test $(VENV)/.dev: $(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q --disable-pip-version-check -c constraints.txt -e '.[$*]'
	@$(BIN)/python -m compileall -q mirrorbot
	@touch $(VENV)/.run $(VENV)/.test $@
