PYTHON ?= python3
BIN := .venv/bin
PYTHONS := $(wildcard $(addsuffix /python3.[1-9][0-9],$(subst :, ,$(PATH))))
NEWEST_PYTHON ?= $(lastword $(PYTHON) $(sort $(notdir $(PYTHONS))))

.PHONY: train test play benchmark lowest newest rllib agilerl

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

# The tests again, with the oldest version of each dependency that pyproject.toml allows.
lowest: $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --seed --python $(BIN)/python .venv-lowest
	$(BIN)/uv pip install --quiet --python .venv-lowest --resolution lowest-direct -e ".[test]"
	.venv-lowest/bin/pytest -n auto --maxprocesses 4 --dist loadfile $(ARGS)

# The tests again, with the newest Python on the PATH and the newest versions, as users get them.
# Unlike pip, uv installs a PettingZoo that does not list that Python yet.
newest:
	$(NEWEST_PYTHON) -m venv --clear .venv-newest
	.venv-newest/bin/python -m pip install --quiet uv
	.venv-newest/bin/uv pip install --quiet --python .venv-newest -e ".[test]"
	.venv-newest/bin/pytest -n auto --maxprocesses 4 --dist loadfile $(ARGS)

# These pin other versions than constraints.txt, so each has a venv. An example fails if it does not learn.
rllib agilerl: %: .venv-%/installed
	.venv-$@/bin/python examples/with_$@.py $(ARGS)

.venv-%/installed: pyproject.toml
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/python -m pip install --quiet $$(grep '^torch==' constraints.txt) -e ".[$*]"
	@touch $@
