# Every target sets up what it needs, given Python 3.10+ and Rust.

PYTHON ?= python3
VENV ?= .venv
# For test-oldest. The oldest NumPy allowed has no wheels for Python 3.12 or later.
OLDEST_PYTHON ?= $(PYTHON)

BIN := $(VENV)/bin
export PATH := $(abspath $(BIN)):$(CURDIR)/.tools/bin:$(PATH)
export VIRTUAL_ENV := $(abspath $(VENV))
# Every build shares this folder, also those that pip makes elsewhere, so the dependencies are compiled once a profile.
export CARGO_TARGET_DIR := $(abspath $(or $(CARGO_TARGET_DIR),target))

# `$(call groups,a b)` stands for those dependency groups of pyproject.toml, installed.
groups = $(1:%=$(VENV)/.group-%)

.PHONY: help demo quick test test-integration test-install test-oldest lint lint-workflows check-windows docs bench build dist
.NOTPARALLEL:

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-18s%s\n", $$1, $$2 }' Makefile

demo: build $(call groups,demo) ## Tail a run, load a sweep and write report.html, from examples/logs
	$(BIN)/runtail ls examples/logs/sb3-seeds
	$(BIN)/runtail tail examples/logs/sb3-resumed -n 5
	$(BIN)/runtail sweep examples/logs/sb3-seeds --columns r,l,t
	$(BIN)/runtail report examples/logs/tune-asha reward --max -o report.html
	@echo "For the live board, run: $(BIN)/runtail serve examples/logs/gridworlds"

test: build $(call groups,test) ## Run the Rust and Python tests
	cargo test --locked
	$(BIN)/pytest

quick: $(call groups,test) ## Build without optimising, and run the Python tests in TESTS until one fails
	$(BIN)/maturin develop --profile dev
	$(BIN)/pytest --exitfirst --failed-first $(TESTS)

test-integration: build $(call groups,test integration trackers) ## Test with real writers, Chromium, S3 and Ray (Linux)
	scripts/install-tools chromium ip weed
	scripts/loopback-only $(BIN)/pytest tests/integration

test-install: dist ## Install the wheel, the sdist and the last commit, each into a clean environment
	scripts/test-install $(BIN)/python dist/*.whl dist/*.tar.gz "git+file://$(CURDIR)"

test-oldest: dist ## Run the Python tests on the oldest Polars and NumPy allowed
	scripts/test-oldest $(OLDEST_PYTHON) dist/*.whl

# mypy reads the types of every optional dependency.
lint: $(call groups,lint test integration) ## Run rustfmt, clippy, ruff, mypy and biome
	cargo fmt --check
	cargo clippy --locked --all-targets --all-features -- -D warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	scripts/install-tools biome
	env biome ci --error-on-warnings

lint-workflows: ## Check .github/workflows with actionlint
	scripts/install-tools actionlint shellcheck
	env actionlint

check-windows: $(VENV)/.ready ## Type-check the Rust for Windows
	scripts/install-tools x86_64-w64-mingw32-gcc
	rustup target add x86_64-pc-windows-gnu
	cargo check --locked --all-targets --all-features --target x86_64-pc-windows-gnu

docs: build $(call groups,docs) ## Build the manual and the API reference into site/
	$(BIN)/mkdocs build --strict

bench: build $(call groups,bench trackers) ## Run the benchmarks
	-scripts/install-tools chromium ip weed
	$(BIN)/python benches/run.py

build: $(VENV)/.ready ## Build in release mode, and install into the virtual environment
	$(BIN)/maturin develop --release

dist: $(VENV)/.ready ## Build the wheel and the sdist into dist/
	rm -f dist/runtail-*
	$(BIN)/maturin build --release --out dist
	$(BIN)/maturin sdist --out dist

$(VENV)/.ready:
	@command -v cargo >/dev/null || { echo "building runtail needs Rust: see https://rustup.rs" >&2; exit 1; }
	@$(PYTHON) -c 'import sys; sys.exit("runtail needs Python 3.10+: set PYTHON" if sys.version_info < (3, 10) else 0)'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet "pip>=25.1" "maturin>=1.9,<2"
	@touch $@

$(VENV)/.group-%: pyproject.toml $(VENV)/.ready
	$(BIN)/pip install --quiet --group $*
	@touch $@
