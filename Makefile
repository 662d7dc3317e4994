# Each target sets up what it needs, from Python 3.11+ and make.
PYTHON ?= python3
NEWEST ?= 3.15
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
USER_EXTRAS := models optuna pandas parquet style

define quick-suite
cd tests && "$(CURDIR)/$(1)/bin/python" -m support.programs
$(1)/bin/python -m pytest --numprocesses 4 --dist loadfile -ra $(ARGS)
endef

.PHONY: demo test test-lowest test-newest lint bench bench-loops chaos pins

demo: .venv/has-unseat
	@$(BIN)/unseat demo
	@echo "To put unseat on your PATH: . $(BIN)/activate" >&2

test: .venv/has-tools
	$(call quick-suite,.venv)

# What users install is at its floor. The test tools have none, so they take what fits beside it.
test-lowest: .venv/has-tools
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-lowest
	$(BIN)/uv pip compile pyproject.toml $(USER_EXTRAS:%=--extra %) --python .venv-lowest --quiet \
		--resolution lowest-direct --output-file .venv-lowest/floors.txt
	$(BIN)/uv pip install --quiet --python .venv-lowest --constraint .venv-lowest/floors.txt \
		--editable '.[dev]'
	$(call quick-suite,.venv-lowest)

test-newest: .venv/has-tools
	$(BIN)/uv venv --quiet --clear --python $(NEWEST) .venv-newest
	$(BIN)/uv pip install --quiet --python .venv-newest --upgrade --editable '.[dev]'
	$(call quick-suite,.venv-newest)

lint: .venv/has-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-tools
	$(BIN)/python -m benchmarks.speed $(ARGS)

bench-loops: .venv/has-tools
	$(BIN)/python -m benchmarks.loops $(ARGS)

chaos: .venv/has-tools
	$(BIN)/python -m benchmarks.chaos $(ARGS)

# Pins what pyproject.toml newly asks for. ARGS=--upgrade moves the existing pins too.
pins: .venv/has-tools
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --quiet \
		--no-annotate --custom-compile-command "make pins" --output-file constraints.txt $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("unseat needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/has-unseat: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing unseat in .venv (once, about a minute)" >&2
	@$(PIP) --editable .
	@touch $@

.venv/has-tools: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing unseat and its development tools in .venv (once, about two minutes)" >&2
	@$(PIP) --editable '.[dev]'
	@touch $@ .venv/has-unseat
