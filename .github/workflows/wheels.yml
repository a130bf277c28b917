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
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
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
      - uses: actions/setup-python@v7
        with:
          python-version: "3.x"
      - name: Test the same wheel on the newest Python
        run: |
          python -m pip install --group test dist/*.whl
          python -m pytest
      - name: Test on the oldest Polars and NumPy
        if: matrix.os == 'ubuntu-24.04'
        run: scripts/test-oldest python3.10 dist/*.whl
      - uses: actions/upload-artifact@v7
        with:
          name: wheel-${{ matrix.os }}
          path: dist
          if-no-files-found: error

  musllinux:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v7
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --out dist
          target: ${{ matrix.target }}
          manylinux: musllinux_1_2
      # Not every test dependency has a wheel for musl, so these are the tests of what depends on the C library.
      - name: Run the main job and the tests of maps, threads and forks on Alpine
        run: |
          docker run --rm --volume "$PWD:/project" --workdir /project python:3-alpine sh -ec '
            pip install --only-binary :all: dist/*.whl
            python scripts/main_job.py
            pip install pytest
            pytest tests/following/test_inside_a_job.py tests/following/test_follow_forks.py \
              tests/readers/test_memory_maps.py
          '
      - uses: actions/upload-artifact@v7
        with:
          name: wheel-${{ matrix.target }}
          path: dist
          if-no-files-found: error

  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.10"
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - run: scripts/test-install python dist/*.tar.gz
      - uses: actions/upload-artifact@v7
        with:
          name: sdist
          path: dist
          if-no-files-found: error
