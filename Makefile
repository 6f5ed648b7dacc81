PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint test-full test-bounds test-wheel test-lowest docs handout surface benchmark results bundled-runs gallery

demo: .venv/base
	$(BIN)/python examples/demo.py

test: lint
	$(BIN)/pytest -q -n 2 --dist loadfile

test-full: lint
	$(BIN)/pytest -q -n 2 --dist loadfile -m ''

# Kernels then raise on an index out of range.
test-bounds: .venv/dev
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q -n 2 --dist loadfile

# The wheel with no extras, in an environment of its own. Try PYTHON=python3.13.
test-wheel:
	$(PYTHON) tools/check_wheel.py build/$(shell $(PYTHON) -V | tr -d ' ')

test-lowest:
	$(PYTHON) tools/check_wheel.py build/lowest --lowest

docs: .venv/docs
	$(BIN)/mkdocs build --strict

# The lessons for a course. SOURCE is what their first cell installs. Without it, they look for
# the wheel beside them.
handout: .venv/docs
	$(BIN)/python -m tools.lessons build/handout --source '$(SOURCE)'
	$(BIN)/pip wheel -q --no-deps -w build/handout/students .

# After a change to the public names. Whatever a release had must stay.
surface: .venv/dev
	mkdir -p build
	$(BIN)/python -m tools.surface > build/surface.txt
	mv build/surface.txt tests/surface.txt

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/benchmarks
	$(BIN)/python -m benchmarks

results: .venv/dev
	$(BIN)/spmdp reproduce --seeds 3 --seeds-for table3 --seeds-for table6 --jobs 2 --out build/results
	cp build/results/report.md docs/results.md
	cp -r build/results/figures docs/

# The runs that `spmdp compare suite` and `spmdp compare diagnostics` set a new agent beside.
bundled-runs: .venv/dev
	$(BIN)/python -m tools.bundled_runs build/bundled

# The animations of the README and of the ids' pages.
gallery: .venv/dev
	$(BIN)/python -m tools.gallery

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

.venv/dev .venv/docs .venv/benchmarks: .venv/%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.[$*]'
	touch $@
