"""Make the pictures of the README and the tutorial, by following the tutorial on the sample.

Run `python docs/screenshots.py`, or on a machine with no screen
`xvfb-run -s "-screen 0 1366x768x24" python docs/screenshots.py`.
"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import napari
from PIL import Image
from qtpy.QtCore import QEventLoop, QTimer
from qtpy.QtWidgets import QPushButton

from napari_linearseg.plugin.docks.dock import Dock
from napari_linearseg.plugin.live.update import LiveUpdate
from napari_linearseg.plugin.project.autosave import FOLDER_VARIABLE

FOLDER = Path(__file__).parent / "images"


def pause(milliseconds: int) -> None:
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def wait(dock: Dock) -> None:
    while dock.session.runner.busy or not LiveUpdate.of(dock.session).is_settled:
        pause(50)
    if dock.session.is_problem:
        raise SystemExit(dock.session.message)


def click(dock: Dock, text: str) -> None:
    next(button for button in dock.findChildren(QPushButton) if button.text() == text).click()
    wait(dock)


def shoot(viewer: napari.Viewer, name: str, centre: tuple[int, int] | None = None) -> None:
    pause(300)
    viewer.reset_view()
    if centre:
        viewer.scene.camera.center, viewer.scene.camera.zoom = centre, 2
    pause(2000)
    window = viewer.screenshot(canvas_only=False, flash=False)[..., :3]
    # Six bits a colour look the same, and keep the file under 500 KiB.
    Image.fromarray(window & 0b11111100).save(FOLDER / f"{name}.png", optimize=True)


def main() -> None:
    viewer = napari.Viewer()
    viewer.window.resize(1366, 768)
    _, dock = viewer.window.add_plugin_dock_widget("napari-linearseg", "Segment lines")
    viewer.open_sample("napari-linearseg", "retina")
    shoot(viewer, "data")

    click(dock, "Find lines")
    shoot(viewer, "starter")

    dock.improve.live.click()
    wait(dock)
    dock.pages.setCurrentIndex(dock.steps.index(dock.improve.filters))
    shoot(viewer, "segment-lines")

    click(dock, "Train")
    click(dock, "Evaluate")
    shoot(viewer, "scores", (250, 400))

    _, measure = viewer.window.add_plugin_dock_widget("napari-linearseg", "Measure")
    click(measure, "Measure")
    for name in ("scribbles", "errors"):
        viewer.layers[f"retina {name}"].visible = False
    shoot(viewer, "measure", (250, 400))
    viewer.close()


if __name__ == "__main__":
    with TemporaryDirectory() as os.environ[FOLDER_VARIABLE]:
        main()
