PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

.PHONY: demo test lint docs

# Train a policy against three greedy bots, and judge it on games that training never saw.
demo: $(INSTALLED)
	run=runs/demo-$$(date +%Y%m%d-%H%M%S) && \
	$(BIN)/dicetown train quick --out $$run && \
	$(BIN)/dicetown eval $$run --opponents greedy --games 2000

test: lint
	$(BIN)/pytest -q -n 2

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(INSTALLED)
	$(BIN)/python docs/make_reference.py

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[train,dev]"
	touch $@
