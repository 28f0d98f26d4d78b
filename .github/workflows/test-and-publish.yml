name: Test and publish

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.11", qt: pyqt6 }
          - { os: ubuntu-latest, python: "3.13", qt: pyside6 }
          - { os: macos-latest, python: "3.12", qt: pyqt6 }
          - { os: windows-latest, python: "3.12", qt: pyqt6 }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Install Qt's libraries and Xvfb
        if: runner.os == 'Linux'
        run: sudo make system-packages
      - name: Install a software OpenGL
        if: runner.os == 'Windows'
        uses: pyvista/setup-headless-display-action@v4
      - run: python -m pip install --editable ".[cluster,deep,geo,imagej,instruments,zarr,dev]" "napari[${{ matrix.qt }}]"
      - run: python -m pytest

  floors:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: sudo make system-packages
      - run: make floors

  build:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: sudo make system-packages
      - run: make lint installs
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: test -f "dist/napari_linearseg-${GITHUB_REF_NAME#v}.tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist

  publish:
    if: github.ref_type == 'tag'
    needs: [test, floors, build]
    runs-on: ubuntu-latest
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - uses: pypa/gh-action-pypi-publish@release/v1
