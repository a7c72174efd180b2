PYTHON ?= python3
BIN := .venv/bin

.PHONY: train test play benchmark rllib

train: .venv/with-train
	$(BIN)/crazy-eights train $(ARGS)

test: .venv/with-test .venv/with-interop
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile $(ARGS)

play: .venv/with-core
	$(BIN)/crazy-eights play $(ARGS)

benchmark: .venv/with-bench
	$(BIN)/python benchmarks/speed.py

$(BIN)/python:
	@$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and \
		'Python 3.11 or newer is needed, as in: make PYTHON=python3.12')"
	$(PYTHON) -m venv .venv

# One stamp for each installed extra.
.venv/with-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".$(if $(filter core,$*),,[$*])"
	@touch $@

# Ray is large, so it gets a venv of its own. The example fails if it does not learn.
rllib: .venv-rllib/installed
	.venv-rllib/bin/python examples/with_rllib.py $(ARGS)

.venv-rllib/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-rllib
	.venv-rllib/bin/python -m pip install --quiet -c constraints.txt -e ".[rllib]"
	@touch $@
