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
    """A kind of file: what dialogs call it, and the suffix that a new one gets."""

    noun: str
    suffix: str

    @property
    def pattern(self) -> str:
        """The filter of a Qt file dialog for this kind."""
        return f"{self.noun.capitalize()} (*{self.suffix});;All files (*)"


MODEL = FileType("model", ".linearseg")
BANK = FileType("filters", ".linearbank")
PROJECT = FileType("project", ".linearproject")
MASK = FileType("mask", ".tif")
TRACING = FileType("SWC", ".swc")
SCORES = FileType("scores", ".csv")
COMPARISON = FileType("comparison", ".csv")


def ask_for_pictures(parent: QWidget, title: str) -> list[Path]:
    """Ask for any number of files to open. The list is empty if the user cancels."""
    return [Path(name) for name in QFileDialog.getOpenFileNames(parent, title)[0]]


def ask_for_path(parent: QWidget, title: str, *, is_folder: bool, start: str = "") -> Path | None:
    """Ask for any one file or folder to read, or give None if the user cancels."""
    if is_folder:
        name = QFileDialog.getExistingDirectory(parent, title, start)
    else:
        name = QFileDialog.getOpenFileName(parent, title, start)[0]
    return Path(name) if name else None


def ask_for_folder(parent: QWidget, title: str, replaced: str) -> Path | None:
    """Ask for a folder to write in, or give None if the user cancels.

    A folder that already has a file named `replaced` needs a second yes.
    """
    folder = ask_for_path(parent, title, is_folder=True)
    if folder is None or not (folder / replaced).exists():
        return folder
    question = f"This folder already has a {replaced}. Replace it, and the files that go with it?"
    is_agreed = QMessageBox.question(parent, title, question) == QMessageBox.StandardButton.Yes
    return folder if is_agreed else None


def ask_to_open(parent: QWidget, kind: FileType) -> Path | None:
    """Ask for one file of that `kind` to open, or give None if the user cancels."""
    name = QFileDialog.getOpenFileName(parent, f"Open {kind.noun}", "", kind.pattern)[0]
    return Path(name) if name else None


def ask_to_save(parent: QWidget, kind: FileType, last: Path | None = None) -> Path | None:
    """Ask where to save a file, proposing `last`, or give None if the user cancels.

    A name that is typed without the suffix of its `kind` gets it.
    """
    title = f"Save {kind.noun}"
    proposal = str(last or kind.noun + kind.suffix)
    suffixes = (kind.suffix, ".tiff") if kind is MASK else (kind.suffix,)
    while name := QFileDialog.getSaveFileName(parent, title, proposal, kind.pattern)[0]:
        proposal = name if name.lower().endswith(suffixes) else name + kind.suffix
        # The dialog has asked about overwriting only the name that was typed.
        if proposal == name or not Path(proposal).exists():
            return Path(proposal)
    return None


def file_button(
    verb: str, kind: FileType, run: Callable[[Any], None], job: Callable[..., Any], tip: str = ""
) -> QPushButton:
    """Make a button "<verb> <noun>…", which asks for a file and then starts a job on it.

    The verb "Open" asks for a file to read, and any other for one to write. `run` gets `job` with
    its keyword `path` filled in.
    """

    def ask() -> None:
        if path := (ask_to_open if verb == "Open" else ask_to_save)(widget, kind):
            run(partial(job, path=path))

    widget = button(f"{verb} {kind.noun}…", ask, tip)
    return widget


class PathField(QWidget):
    """A field for a path, which is typed or else chosen in a dialog called `title`.

    `choose` is the text of a button that asks for a folder. If it is empty, a menu offers both a
    file and a folder.
    """

    def __init__(self, title: str, choose: str, placeholder: str) -> None:
        super().__init__()
        self._title = title
        self.text = QLineEdit()
        self.text.setPlaceholderText(placeholder)
        opener: QWidget = button(choose, partial(self._choose, is_folder=True), title)
        if not choose:
            opener = QToolButton()
            opener.setText("Choose…")
            opener.setStyleSheet("QToolButton::menu-indicator { image: none }")
            menu = QMenu(opener)
            menu.addAction("A file…", lambda: self._choose(is_folder=False))
            menu.addAction("A folder…", lambda: self._choose(is_folder=True))
            opener.setMenu(menu)
            opener.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.setLayout(row(self.text, opener, stretch=0))

    @property
    def path(self) -> Path | None:
        """The path in the field, with any ~ expanded, or None if the field is empty."""
        # File managers copy a path in quotes.
        text = self.text.text().strip().strip('"')
        # Path.expanduser raises on a name that is half typed.
        return Path(os.path.expanduser(text)) if text else None  # noqa: PTH111

    def _choose(self, *, is_folder: bool) -> None:
        if path := ask_for_path(self, self._title, is_folder=is_folder, start=self.text.text()):
            self.text.setText(str(path))
