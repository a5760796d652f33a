# Tests that need environments of their own. Each is a folder .venv-NAME, pinned by NAME.txt here.

HERE := tests/integrations
CORE_TESTS := tests/envs tests/game tests/rules tests/evaluation/test_suite.py
# The newest Python that Numba supports. NEWEST_PYTHON may name an interpreter that you have.
NEWEST := 3.15
NEWEST_PYTHON ?= $(or $(shell command -v python$(NEWEST)),.venv-python$(NEWEST)/bin/python)
EXAMPLES := not learning

extras.libraries := train,torchrl,tianshou,rllib,openspiel
extras.benchmarl := benchmarl
extras.text := textarena,openenv,llm
extras.oldest := render,train
extras.newest := render
others.libraries := jax
python.newest = $(NEWEST_PYTHON)
# PettingZoo's metadata stops at Python 3.14.
flags.newest := --ignore-requires-python

.PHONY: test-integrations test-learning test-libraries test-benchmarl test-oldest test-newest \
	test-install test-learning-briefly test-text

test-integrations: test-libraries test-benchmarl test-text test-oldest test-newest test-install

# Every example in full, which must beat `random`.
test-learning:
	$(MAKE) test-libraries test-benchmarl EXAMPLES=learning

# What needs no other environment: agents' strength, the notebook, the demo and the SB3 example.
test-learning-briefly: kernels
	$(ON_TWO_CORES) -m learning
	$(BIN)/pytest -q -m learning $(HERE)/test_demo.py $(HERE)/test_examples.py -k "demo or sb3"

test-libraries: .venv-libraries/.installed
	$(<D)/bin/pytest -q -m "$(EXAMPLES)" $(HERE) \
		--ignore $(HERE)/test_benchmarl.py --ignore $(HERE)/test_install.py \
		--ignore $(HERE)/test_text.py

test-benchmarl: .venv-benchmarl/.installed
	$(<D)/bin/pytest -q -m "$(EXAMPLES)" $(HERE)/test_benchmarl.py

test-text: .venv-text/.installed
	$(<D)/bin/pytest -q $(HERE)/test_text.py

test-oldest: .venv-oldest/.installed
	$(<D)/bin/pytest -q $(CORE_TESTS) tests/one_seat

test-newest: .venv-newest/.installed
	$(<D)/bin/pytest -q $(CORE_TESTS)

test-install: $(INSTALLED)
	$(BIN)/pytest -q $(HERE)/test_install.py

.venv-%/.installed: pyproject.toml $(HERE)/%.txt
	test -x $(@D)/bin/pip || $(or $(python.$*),$(PYTHON)) -m venv $(@D)
	$(@D)/bin/pip install --quiet --no-compile --constraint $(HERE)/$*.txt \
		$(flags.$*) --editable ".[$(extras.$*)]" pytest $(others.$*)
	touch $@

.venv-newest/.installed: | $(filter .venv-%,$(NEWEST_PYTHON))

.venv-python$(NEWEST)/bin/python:
	@command -v micromamba >/dev/null || { \
	  echo "This needs Python $(NEWEST). Install it (uv python install $(NEWEST), for one), and" \
	    "put python$(NEWEST) on PATH or its path in NEWEST_PYTHON; or install micromamba." >&2; \
	  exit 1; }
	micromamba create --yes --quiet --prefix "$(CURDIR)/.venv-python$(NEWEST)" \
		--override-channels --channel conda-forge python=$(NEWEST)
