PYTHON ?= python3
BIN := .venv/bin
# The tests start many processes, and each would otherwise compile the project again.
PYTEST := env -u PYTHONDONTWRITEBYTECODE $(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu

.PHONY: demo test test-all bench lint constraints

demo: .venv/installed
	$(BIN)/reflect demo $(if $(PORT),--port $(PORT))

test: .venv/installed
	$(PYTEST) -m 'not long and not lab' $(ARGS)

test-all: .venv/installed
	$(PYTEST) $(ARGS)

bench: .venv/installed .venv/turkle/installed .venv/potato/installed
	$(BIN)/python -m benchmarks $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/django-admin makemigrations --check --dry-run --settings tests.settings --pythonpath .

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 14))' \
		|| { echo "Reflect needs Python 3.11 to 3.14. Name one, as in: make PYTHON=python3.14" >&2; exit 1; }
	$(PYTHON) -m venv .venv
# On Linux alone, PyPI's torch brings several gigabytes of CUDA libraries. PyTorch's index has the CPU build.
ifeq ($(shell uname -s),Linux)
	$(BIN)/pip install --quiet --no-deps --timeout 10 --retries 0 --index-url $(TORCH_INDEX) -c constraints.txt torch \
		|| echo "The CPU build of torch can't be had from $(TORCH_INDEX). Taking PyPI's, which is much larger."
endif
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@

# Turkle needs an older Django. Its server and database driver are the ones that Reflect has.
.venv/turkle/installed: constraints.txt | .venv/installed
	$(PYTHON) -m venv .venv/turkle
	.venv/turkle/bin/pip install --quiet turkle==3.1.0 $(shell grep -E '^(gunicorn|psycopg)' constraints.txt)
	touch $@

.venv/potato/installed: | .venv/installed
	$(PYTHON) -m venv .venv/potato
	.venv/potato/bin/pip install --quiet potato-annotation==2.12.1
	touch $@

# Pins what is installed now. The +cpu label is dropped so that the pin fits every build of torch.
constraints:
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt
