VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
VENV := .venv
# Named for the version, so that an environment of another Python is replaced.
CREATED := $(VENV)/.python-$(VERSION)
INSTALLED := $(VENV)/.installed
DEV_INSTALLED := $(VENV)/.dev-installed
# Without --no-compile, pip spends half its time on modules that are never imported.
PIP_INSTALL := $(VENV)/bin/python -m pip install --quiet --no-compile --only-binary :all:
# The modules that are imported must then be cached, or each of the tests' workers compiles torch again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint install

demo: $(INSTALLED)
	$(VENV)/bin/vecraga demo

test: $(DEV_INSTALLED)
	OMP_NUM_THREADS=1 $(VENV)/bin/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: $(DEV_INSTALLED) node_modules/.installed
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	npm run --silent lint

install: $(INSTALLED)

$(CREATED):
	@$(PYTHON) -c 'import sys; sys.exit(not sys.version.startswith("$(VERSION)."))' 2>/dev/null || { \
	  echo "vecraga needs Python $(VERSION): get it from python.org or with 'uv python install $(VERSION)', or set PYTHON=/path/to/it." >&2; \
	  exit 1; }
	$(PYTHON) -m venv --clear $(VENV)
	touch $@

$(INSTALLED): pyproject.toml $(CREATED)
	$(PIP_INSTALL) --editable .
	touch $@

$(DEV_INSTALLED): pyproject.toml $(CREATED)
	$(PIP_INSTALL) --editable ".[dev,torch,thesis,umap,cluster]"
	touch $@ $(INSTALLED)

node_modules/.installed: package.json
	npm install --no-audit --no-fund --loglevel error
	touch $@
