PYTHON ?= python3
BIN := .venv/bin
# PyTorch is large, so it has an environment of its own, and the other tests show that nothing else needs it.
TORCH ?= torch==2.13.0
TORCH_BIN := .venv-torch/bin

.PHONY: paper test test-torch lint docs proofs bench results

paper: .venv/has-stabgen
	$(BIN)/stabgen run paper

# Many tests start a process, or wait for one. So the package is compiled once, and a third worker fills the waits.
test: .venv/has-test
	$(BIN)/python -m compileall -q stabgen
	$(BIN)/python -m pytest -q -n 3 --dist worksteal

test-torch: .venv-torch/has-all
	$(TORCH_BIN)/python -m pytest -q tests/network

lint: .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv-torch/has-all
	$(TORCH_BIN)/python -m docs.site.build

proofs:
	proofs/check

bench: .venv-torch/has-all
	$(TORCH_BIN)/python experiments/benchmark.py

results: .venv-torch/has-all
	$(TORCH_BIN)/python experiments/results.py

$(BIN)/python $(TORCH_BIN)/python: %/bin/python:
	$(PYTHON) -m venv $*

.venv/has-stabgen: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e ".[$*]"
	touch $@

.venv-torch/has-all: pyproject.toml | $(TORCH_BIN)/python
	$(TORCH_BIN)/python -m pip install --quiet "$(TORCH)" -e ".[torch,test,docs]"
	touch $@
