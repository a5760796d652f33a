PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

.PHONY: demo benchmark test lint docs chromium coverage mutations

# Train a policy against three greedy bots, and judge it on games that training never saw.
demo: $(INSTALLED)
	run=runs/demo-$$(date +%Y%m%d-%H%M%S) && \
	$(BIN)/dicetown train quick --out $$run && \
	$(BIN)/dicetown eval $$run --opponents greedy --games 2000

# One thread for each of the two workers: more would spin against each other.
test: lint chromium
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist worksteal

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The table's tests drive a real browser: chromium on PATH, or the program in DICETOWN_CHROMIUM.
chromium:
	@command -v "$${DICETOWN_CHROMIUM:-chromium}" >/dev/null || { \
	  [ -z "$$DICETOWN_CHROMIUM" ] && [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null && \
	  apt-get update -qq && \
	  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium; } || { \
	  echo "Install chromium, or set DICETOWN_CHROMIUM to the path of Chromium or Chrome." >&2; \
	  exit 1; }

benchmark: $(INSTALLED)
	test -x .venv-peers/bin/pip || $(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement benchmarks/requirements.txt
	$(BIN)/python benchmarks/run.py .venv-peers/bin/python --chart docs/images/speed.png

docs: $(INSTALLED)
	$(BIN)/python docs/make_reference.py

# Compiled code cannot be traced, so this runs the rules as plain Python.
coverage: $(INSTALLED)
	NUMBA_DISABLE_JIT=1 $(BIN)/coverage run --branch --source dicetown_env/core -m pytest -q \
		tests/rules tests/trust/test_worlds.py -k "not (twins or uniformly or plays_to_its_end)"
	$(BIN)/coverage report --show-missing --skip-covered --precision 1 --fail-under 98

mutations: $(INSTALLED)
	$(BIN)/python tests/mutations.py

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[render,train,dev]"
	touch $@

include tests/integrations/environments.mk
