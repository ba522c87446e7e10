PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test conformance lint bench reference pythons

run: .venv/ready
	$(BIN)/xbench matrix --scenarios csv,db

# Many tests wait for processes, so three at a time keep two cores busy.
test: .venv/ready
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

conformance: .venv/ready
	for backend in tensorflow torch caffe2 grain datasets webdataset; do $(BIN)/xbench check $$backend --timeout 120 || exit; done

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/ready
	PYTHONPATH=tests $(BIN)/python -m benchmarks $(ONLY)

reference: .venv/ready
	rm -rf reports/reference
	$(BIN)/xbench matrix --study fixtures/reference.toml --out reports/reference
	PYTHONPATH=tests $(BIN)/python -m benchmarks.built_in reports/reference

pythons:
	.ci/pythons --core lowest
	.ci/pythons lowest 3.11 3.12 3.13 3.14

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[all,dev]'
	touch $@
