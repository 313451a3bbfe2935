PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -q -n auto --maxprocesses 8 --dist worksteal

.PHONY: demo test test-targets benchmarks

demo: .venv/has-base
	$(BIN)/voisin predict examples/train.csv examples/new.csv --target rent

test: .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(PYTEST)
	$(MAKE) test-targets

# The core tests again, compiled for other CPUs than this one.
test-targets: .venv/has-test
	NUMBA_CPU_NAME=generic NUMBA_CPU_FEATURES= $(PYTEST) -m core
	if $(BIN)/python -c "from voisin._jit.target import supports; exit(not supports('avx2'))"; then \
		NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES=+avx,+avx2,+fma $(PYTEST) -m core; \
	fi

benchmarks: .venv/has-bench
	$(BIN)/python -m benchmarks --write

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.$(if $(filter base,$*),,[$*])'
	touch $@
