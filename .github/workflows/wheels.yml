name: Wheels

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      # The example logs have Ray Tune's long folder names.
      - run: git config --global core.longpaths true
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.10"
      - run: cargo test --locked
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --out dist
          manylinux: auto
      - name: Run the main job with no extras
        run: |
          python -m pip install "pip>=25.1" dist/*.whl
          python scripts/main_job.py
      - name: Test on the oldest Python
        run: |
          python -m pip install --group test
          python -m pytest
      - uses: actions/setup-python@v6
        with:
          python-version: "3.x"
      - name: Test the same wheel on the newest Python
        run: |
          python -m pip install --group test dist/*.whl
          python -m pytest
      - name: Test on the oldest Polars and NumPy
        if: matrix.os == 'ubuntu-24.04'
        run: scripts/test-oldest python3.10 dist/*.whl
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}
          path: dist
          if-no-files-found: error

  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.10"
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - run: scripts/test-install python dist/*.tar.gz
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist
          if-no-files-found: error
