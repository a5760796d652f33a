PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
CAN_TRAIN := $(VENV)/.can-train
# PettingZoo sets the upper bound.
SUPPORTED := import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 14))
# One thread for each of the two workers: more would spin against each other.
ON_TWO_CORES := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist worksteal
# Bytecode is made at first import, or each process that a test starts would compile every module.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo benchmark test kernels quick test-processes test-builds test-gpu benchmark-gpu lint \
	docs chromium coverage mutations new-venv

# Train a policy against three greedy bots, and judge it on games that training never saw.
demo: $(CAN_TRAIN)
	run=runs/demo-$$(date +%Y%m%d-%H%M%S)-$$$$ && \
	$(BIN)/dicetown train quick --out $$run && \
	$(BIN)/dicetown eval $$run --opponents greedy --games 2000

test: kernels
	$(ON_TWO_CORES) -m "not (builds or learning or processes)"

# Compiled once before the tests, or each of pytest's workers would compile them all.
kernels: $(INSTALLED)
	$(BIN)/dicetown compile

# The browser, and workers, signals, deaths and launchers.
test-processes: chromium kernels
	$(ON_TWO_CORES) -m processes

# The rules, the game, the environments and the runner: under a minute once they are compiled.
quick: $(INSTALLED)
	$(BIN)/pytest -q -x tests/rules tests/game tests/envs tests/runner tests/self_play

# Other builds of the kernels: for a GPU, which it does not need; with bounds checks; into new caches.
test-builds: $(INSTALLED)
	$(BIN)/pytest -q -m builds tests/device tests/hosts tests/trust

# The tests of the tensor path, on a real GPU.
test-gpu: $(INSTALLED)
	DICETOWN_TEST_DEVICE=cuda $(BIN)/pytest -q tests/device

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The table's tests drive a real browser: chromium on PATH, or the program in DICETOWN_CHROMIUM.
chromium:
	@command -v "$${DICETOWN_CHROMIUM:-chromium}" >/dev/null || { \
	  [ -z "$$DICETOWN_CHROMIUM" ] && [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null && \
	  echo "The browser's tests need Chromium: installing it with apt-get." && \
	  apt-get update -qq && \
	  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium; } || { \
	  echo "Install chromium, or set DICETOWN_CHROMIUM to the path of Chromium or Chrome." >&2; \
	  exit 1; }

# On the CPU, and then on a GPU if there is one.
benchmark: $(INSTALLED)
	test -x .venv-peers/bin/pip || $(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement benchmarks/requirements.txt
	$(BIN)/python benchmarks/run.py .venv-peers/bin/python --chart docs/images/speed.png
	if nvidia-smi --list-gpus >/dev/null 2>&1; then $(MAKE) benchmark-gpu; fi

benchmark-gpu: $(INSTALLED)
	test -x .venv-peers/bin/pip || $(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement benchmarks/requirements-gpu.txt
	$(BIN)/python benchmarks/run.py .venv-peers/bin/python --gpu

# The manual as a site, in site/. A broken link fails it.
docs: $(INSTALLED)
	$(BIN)/python docs/make_reference.py
	$(BIN)/mkdocs build --strict

# Compiled code cannot be traced, so this runs the rules as plain Python.
coverage: $(INSTALLED)
	NUMBA_DISABLE_JIT=1 $(BIN)/coverage run --branch --source dicetown_env/core -m pytest -q \
		tests/rules tests/trust/test_worlds.py -k "not (twins or uniformly or plays_to_its_end)"
	$(BIN)/coverage report --show-missing --skip-covered --precision 1 --fail-under 98

mutations: $(INSTALLED)
	$(BIN)/python tests/mutations.py

$(CAN_TRAIN): EXTRAS := train
$(INSTALLED): EXTRAS := render,train,dev
$(CAN_TRAIN) $(INSTALLED): pyproject.toml constraints.txt
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt \
		--editable ".[$(EXTRAS)]"
	touch $(CAN_TRAIN) $@

# A venv that is missing, broken, without pip or of the wrong Python is made again.
ifneq ($(shell $(BIN)/python -c 'import pip; $(SUPPORTED)' 2>/dev/null && echo usable),usable)
$(CAN_TRAIN) $(INSTALLED): new-venv
endif

new-venv:
	@$(PYTHON) -c '$(SUPPORTED)' || { \
	  echo "Dice Town needs Python 3.11 to 3.14, and $(PYTHON) is: $$($(PYTHON) --version 2>&1)." \
	    "Name another, as in: make $(MAKECMDGOALS) PYTHON=python3.11" >&2; \
	  exit 1; }
	$(PYTHON) -m venv $(if $(wildcard $(VENV)/pyvenv.cfg),--clear) $(VENV)

include tests/integrations/environments.mk
