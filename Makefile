PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

# What Qt links against, and a virtual screen for the tests; xvfb brings Mesa with it.
QT_PACKAGES := libgl1 libegl1 libglib2.0-0 libfontconfig1 libdbus-1-3 libxkbcommon-x11-0 \
	libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 fonts-dejavu-core
XVFB_PACKAGES := xvfb xauth libgl1-mesa-dri

HAS_SCREEN := $(DISPLAY)$(WAYLAND_DISPLAY)$(filter Darwin,$(shell uname))

.PHONY: run test lint wheel system-packages

run: $(VENV)/installed $(if $(HAS_SCREEN),system-packages)
ifneq ($(HAS_SCREEN),)
	$(BIN)/python -m napari_linearseg.plugin
else
	$(BIN)/linearseg demo -o demo
endif

test: system-packages $(VENV)/installed
	$(BIN)/python -m pytest

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy src

# The wheel goes first on the path, so that npe2 reads it rather than the checkout.
wheel: $(VENV)/installed
	rm -rf dist build/wheel
	$(BIN)/python -m build
	$(BIN)/python -m pip install --quiet --no-deps --target build/wheel dist/*.whl
	$(BIN)/npe2 validate build/wheel/napari_linearseg/napari.yaml
	PYTHONPATH=build/wheel $(BIN)/npe2 validate napari-linearseg --imports

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[all,dev]"
	touch $@

# Asking apt, rather than dpkg, also recognises packages that a newer release has renamed.
system-packages: PACKAGES := $(QT_PACKAGES) $(if $(HAS_SCREEN),,$(XVFB_PACKAGES))
system-packages: INSTALL = apt-get install --yes --no-install-recommends --no-upgrade $(PACKAGES)
system-packages:
	@command -v apt-get >/dev/null || exit 0; \
	plan=$$($(INSTALL) --simulate 2>/dev/null) && ! echo "$$plan" | grep -q '^Inst' && exit 0; \
	if [ "$$(id -u)" = 0 ]; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive $(INSTALL) -qq; \
	else \
		echo "Qt needs some system packages. Run this, then try again:"; \
		echo "  sudo sh -c 'apt-get update && $(strip $(INSTALL))'"; \
		exit 1; \
	fi
