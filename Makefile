PYTHON ?= python3
BIN := .venv/bin
# uv installs ten times faster than pip, and compiles bytecode so that the first run is quick.
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -c constraints.txt
# Test workers already use every core, so nested thread pools would oversubscribe them.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --dist worksteal

.PHONY: demo test test-slow lint bench pins

demo: .venv/core
	@$(BIN)/evenhand demo --out demo.html

test: .venv/test
	$(PYTEST) -m "not slow"

test-slow: .venv/ci
	$(PYTEST) -m slow

lint: .venv/ci
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/test
	$(BIN)/python -m compileall -q src
	for name in features audit adjusted bisg mitigation diagnosis monitoring counterfactual web; do $(BIN)/python benchmarks/$$name.py || exit; done

pins: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version 3.15 --no-header --no-annotate \
		--all-extras --group ci pyproject.toml -o constraints.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -c constraints.txt uv

.venv/core: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) -e .
	@touch $@

.venv/test .venv/ci: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) -e '.[all]' --group $(@F)
	@touch $@
