"""Asking for files."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from qtpy.QtWidgets import (
    QFileDialog,
    QLineEdit,
    QMenu,
    QMessageBox,
    QPushButton,
    QToolButton,
    QWidget,
)

from .controls import button, row


class FileType(NamedTuple):
    noun: str
    suffix: str

    @property
    def pattern(self) -> str:
        return f"{self.noun.capitalize()} (*{self.suffix});;All files (*)"


MODEL = FileType("model", ".linearseg")
BANK = FileType("filters", ".linearbank")
PROJECT = FileType("project", ".linearproject")
MASK = FileType("mask", ".tif")
TRACING = FileType("SWC", ".swc")
SCORES = FileType("scores", ".csv")
COMPARISON = FileType("comparison", ".csv")


def ask_for_pictures(parent: QWidget, title: str) -> list[Path]:
    return [Path(name) for name in QFileDialog.getOpenFileNames(parent, title)[0]]


def ask_for_folder(parent: QWidget, title: str, replaced: str) -> Path | None:
    """A folder to write in. One that already has a file named `replaced` needs a second yes."""
    if not (name := QFileDialog.getExistingDirectory(parent, title)):
        return None
    question = f"This folder already has a {replaced}. Replace it, and the files that go with it?"
    is_free = not Path(name, replaced).exists()
    if is_free or QMessageBox.question(parent, title, question) == QMessageBox.StandardButton.Yes:
        return Path(name)
    return None


def ask_to_open(parent: QWidget, kind: FileType) -> Path | None:
    name = QFileDialog.getOpenFileName(parent, f"Open {kind.noun}", "", kind.pattern)[0]
    return Path(name) if name else None


def ask_to_save(parent: QWidget, kind: FileType, last: Path | None = None) -> Path | None:
    title, proposal = f"Save {kind.noun}", str(last or kind.noun + kind.suffix)
    while name := QFileDialog.getSaveFileName(parent, title, proposal, kind.pattern)[0]:
        is_named = name.lower().endswith((kind.suffix, *[".tiff"] * (kind is MASK)))
        proposal = name if is_named else name + kind.suffix
        # The dialog has asked about overwriting only the name that was typed.
        if proposal == name or not Path(proposal).exists():
            return Path(proposal)
    return None


def file_button(
    verb: str, kind: FileType, run: Callable[[Any], None], job: Callable[..., Any], tip: str = ""
) -> QPushButton:
    """Asks for a file to "Open", or else to write, and runs `job` with its `path`."""

    def ask() -> None:
        if path := (ask_to_open if verb == "Open" else ask_to_save)(widget, kind):
            run(partial(job, path=path))

    widget = button(f"{verb} {kind.noun}…", ask, tip)
    return widget


class PathField(QWidget):
    """A path, typed or chosen. With a text to `choose` by, it is a folder's."""

    def __init__(self, title: str, choose: str, placeholder: str) -> None:
        super().__init__()
        self._title = title
        self.text = QLineEdit()
        self.text.setPlaceholderText(placeholder)
        opener: QWidget = button(choose, self._choose, title)
        if not choose:
            opener = QToolButton()
            opener.setText("Choose…")
            opener.setStyleSheet("QToolButton::menu-indicator { image: none }")
            menu = QMenu(opener)
            menu.addAction("A file…", self._choose_file)
            menu.addAction("A folder…", self._choose)
            opener.setMenu(menu)
            opener.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.setLayout(row(self.text, opener, stretch=0))

    @property
    def path(self) -> Path | None:
        # File managers copy a path in quotes.
        text = self.text.text().strip().strip('"')
        # Path.expanduser raises on a name that is half typed.
        return Path(os.path.expanduser(text)) if text else None  # noqa: PTH111

    def _choose(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, self._title, self.text.text()):
            self.text.setText(name)

    def _choose_file(self) -> None:
        if name := QFileDialog.getOpenFileName(self, self._title, self.text.text())[0]:
            self.text.setText(name)
