"""Imports go one way, and each entry point loads only what it needs."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

import napari_linearseg

PACKAGE = Path(napari_linearseg.__file__).parent
# Every other module stands between io and the front ends.
LEVELS = {"core": 0, "io": 1, "cli": 3, "plugin": 3}
BETWEEN = 2
GUI = {"napari", "qtpy", "magicgui", "superqt", "PyQt6", "PySide6"}
FILES_AND_PRINTING = {"imageio", "tifffile", "pathlib", "zipfile", "matplotlib", "rich", "typer"}


def imports_of(path):
    package = ".".join(path.relative_to(PACKAGE.parent).parent.parts)
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def is_allowed(part, imported):
    library, *inside = imported.split(".")
    if library == PACKAGE.name:
        own, other = LEVELS.get(part, BETWEEN), LEVELS.get(inside[0], BETWEEN)
        return inside[0] == part or other < own or other == own == BETWEEN
    if library in GUI:
        return part == "plugin"
    return part != "core" or library not in FILES_AND_PRINTING


def test_imports_go_one_way():
    imports = [
        (path.relative_to(PACKAGE), imported)
        for path in PACKAGE.rglob("*.py")
        for imported in imports_of(path)
    ]
    assert (Path("io/images.py"), "napari_linearseg.core.image.Image") in imports
    assert [(path, name) for path, name in imports if not is_allowed(path.parts[0], name)] == []


def loaded_by(code, *arguments):
    script = f"import sys; {code}; print('LOADED', *sys.modules)"
    run = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, check=True
    )
    return set(run.stdout.split(b"LOADED")[1].decode().split())


COMMAND = "from napari_linearseg.cli import main; assert main() == 0"


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import napari_linearseg", {"numpy"}),
        (COMMAND, {"numpy"}),
        ("from napari_linearseg import train", {"matplotlib", *GUI}),
    ],
)
def test_starting_is_light(code, absent):
    assert not loaded_by(code, "--help") & absent


def test_segmenting_loads_nothing_for_training_or_plots(lines_folder, lines_model_file, tmp_path):
    images, mask = lines_folder / "images", lines_folder / "truth"
    loaded = loaded_by(COMMAND, "segment", lines_model_file, images, "--mask", mask, "-o", tmp_path)
    assert not loaded & {"sklearn", "skimage", "matplotlib", "scipy.ndimage", *GUI}
