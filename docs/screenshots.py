"""Make the README's picture from the retina sample.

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

from napari_linearseg.plugin.autosave import FOLDER_VARIABLE
from napari_linearseg.plugin.segment_dock import SegmentDock

PICTURE = Path(__file__).parent / "images" / "segment-lines.png"


def pause(milliseconds: int) -> None:
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def click(dock: SegmentDock, text: str) -> None:
    next(button for button in dock.findChildren(QPushButton) if button.text() == text).click()
    while dock.session.runner.busy:
        pause(50)
    if dock.session.is_problem:
        raise SystemExit(dock.session.message)


def main() -> None:
    viewer = napari.Viewer()
    viewer.window.resize(1366, 768)
    _, dock = viewer.window.add_plugin_dock_widget("napari-linearseg", "Segment lines")
    viewer.open_sample("napari-linearseg", "retina")
    click(dock, "Train")
    click(dock, "Segment")
    dock.pages.setCurrentIndex(dock.steps.index(dock.filters))
    viewer.layers.move(viewer.layers.index("retina scribbles"), len(viewer.layers))
    pause(300)
    viewer.reset_view()
    pause(300)
    window = viewer.screenshot(canvas_only=False, flash=False)
    viewer.close()
    PICTURE.parent.mkdir(exist_ok=True)
    # Six bits a colour look the same, and keep the file under 500 KiB.
    Image.fromarray(window[..., :3] & 0b11111100).save(PICTURE, optimize=True)


if __name__ == "__main__":
    with TemporaryDirectory() as os.environ[FOLDER_VARIABLE]:
        main()
