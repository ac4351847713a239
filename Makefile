PYTHON ?= python3
BIN := .venv/bin
INPUTS := pyproject.toml constraints.txt web/package-lock.json web/vendor.py

.PHONY: run test test-all tour lint installs bench faults fuzz limits soak constraints

run: .venv/installed
	$(BIN)/mailyard serve --demo

test: .venv/installed-dev
	$(BIN)/pytest -n 2 --dist worksteal

test-all: .venv/installed-dev
	$(BIN)/pytest -n 2 --dist worksteal tests e2e

tour: .venv/installed-dev
	$(BIN)/pytest e2e/tour/stops.py

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

installs: .venv/installed-dev
	$(BIN)/python .ci/installs.py

soak: .venv/installed-dev
	$(BIN)/python -m tests.soak $(WITH)

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks

faults: .venv/installed-dev
	$(BIN)/python -m tests.faults $(ONLY)

fuzz: .venv/installed-dev
	MAILYARD_TEST_FUZZ=$(or $(DEPTH),5) MAILYARD_TEST_SEED=$(or $(SEED),0) MAILYARD_TEST_ONLY='$(ONLY)' \
		$(BIN)/pytest -s tests/parsers tests/http/fuzz

limits: .venv/installed-dev
	$(BIN)/python -m tests.limits $(ONLY)

constraints:
	uv pip compile --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		pyproject.toml -o constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: $(INPUTS) | $(BIN)/python
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

.venv/installed-dev: $(INPUTS) | $(BIN)/python
	$(BIN)/pip install --quiet -c constraints.txt -e '.[test,lint]'
	touch $@ .venv/installed
