# The first of these that exists; the pins were resolved for Python 3.11.
PYTHON ?= $(shell for python in python3.11 python3; do \
	if $$python -c '' 2>/dev/null; then echo $$python; break; fi; done)
BIN := .venv/bin
READY := .venv/ready

.PHONY: run test install lint

run: $(READY)
	$(BIN)/etabli run

test: $(READY)
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

install: $(READY)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(READY): pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements.txt --editable .
	touch $@
