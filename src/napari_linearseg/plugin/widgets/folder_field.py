"""A folder's path, typed or chosen."""

import os
from pathlib import Path

from qtpy.QtWidgets import QFileDialog, QLineEdit, QWidget

from .controls import button, row


class FolderField(QWidget):
    def __init__(self, title: str, choose: str, placeholder: str) -> None:
        super().__init__()
        self._title = title
        self.text = QLineEdit()
        self.text.setPlaceholderText(placeholder)
        self.setLayout(row(self.text, button(choose, self._choose, title), stretch=0))

    @property
    def path(self) -> Path | None:
        # File managers copy a path in quotes.
        text = self.text.text().strip().strip('"')
        # Path.expanduser raises on a name that is half typed.
        return Path(os.path.expanduser(text)) if text else None  # noqa: PTH111

    def _choose(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, self._title, self.text.text()):
            self.text.setText(name)
