# Each command makes .venv and installs what it needs. PYTHON picks the interpreter (3.11+).
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo lab test test-front-ends lint golden docs clean

demo: $(VENV)/.base  ## Plan for half a minute; write a GIF and a web page of the result
	@mkdir -p demo
	$(BIN)/swarm-viz run MsPacman --frames 300000 --seed 0 --gif demo/run.gif --html demo/run.html

lab: $(VENV)/.all  ## Open the quick start in JupyterLab
	$(BIN)/swarm-viz lab notebooks

PYTEST = PYTHONDONTWRITEBYTECODE= PATH="$(abspath $(BIN)):$$PATH" $(BIN)/pytest -n auto --maxprocesses 4

test: $(VENV)/.dev  ## Run the tests
	$(PYTEST) -m "not browser and not examples" tests swarm_viz

test-front-ends: $(VENV)/.dev $(VENV)/.bare-lab  ## Run the notebooks, the manual's examples, and the tests that drive Chromium
	$(PYTEST) -n 4 notebooks  # More workers than cores, since lessons wait for the reader's eyes.
	$(PYTEST) -m "browser or examples" tests

lint: $(VENV)/.dev  ## Check style, types, layers and the manual's figures
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m benchmarks.report --check

golden: $(VENV)/.dev  ## After a change of rules: record the seeded results, and mark the stale tables
	$(BIN)/python -m scripts.record_golden
	$(BIN)/python -m benchmarks.report

PAGES := $(patsubst notebooks/%,build/course/%,$(wildcard notebooks/*.ipynb notebooks/research/*.ipynb))

docs: $(VENV)/.dev  ## Build the course and the manual into site/
	$(MAKE) --jobs 2 --no-print-directory $(PAGES)
	$(BIN)/mkdocs build --strict

# A page holds the recordings of its searches, so it is made again when the package changes.
build/course/%: notebooks/% scripts/site/publish.py $(shell find swarm_viz -type f ! -name '*.pyc')
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python -m scripts.site.publish $< $@

clean:
	rm -rf $(VENV) demo site dist build

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"swarm_viz needs Python 3.11 or newer: try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

# A JupyterLab that shares nothing with its kernel, as most people's does.
$(VENV)/.bare-lab: | $(BIN)/python
	$(BIN)/python -m venv $(VENV)/bare-lab
	$(VENV)/bare-lab/bin/pip install --quiet jupyterlab
	@touch $@

$(VENV)/.base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/.all $(VENV)/.dev: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@ $(VENV)/.base $(VENV)/.all
