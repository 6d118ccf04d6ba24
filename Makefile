# The first of these that exists; the pins were resolved for Python 3.11.
PYTHON ?= $(shell for python in python3.11 python3; do \
	if $$python -c '' 2>/dev/null; then echo $$python; break; fi; done)
# Empty for the newest versions that pyproject.toml allows.
LOCK ?= requirements.txt
PACKAGES := $(if $(LOCK),--requirement $(LOCK) --editable .,--editable '.[cluster,explain,fairness,forecasting,graphs,onnx,postgres,pretrained,privacy,recommendation,reinforcement,dev]')
BIN := .venv/bin
PYTEST := $(BIN)/python -m pytest --numprocesses 2
READY := .venv/ready

.PHONY: run test test-slow install lint docs

run: $(READY)
	$(BIN)/etabli run

test: $(READY)
	$(PYTEST) --dist loadfile -m "not slow"

test-slow: $(READY)
	$(PYTEST) --dist worksteal -m slow

install: $(READY)

docs: $(READY)
	$(BIN)/python docs/write_reference.py
	$(BIN)/zensical build --clean --strict

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(READY): pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile $(PACKAGES)
	@# pip would compile on one core. A few packages ship files that are not meant to compile.
	$(BIN)/python -W ignore -m compileall -qq -j 0 -x '/tests/|transformers/models/' .venv/lib etabli pipeline || true
	touch $@
