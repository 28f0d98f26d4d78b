"""What the pages and bars have in common."""

from collections.abc import Callable
from functools import partial

from qtpy.QtWidgets import QLineEdit, QVBoxLayout, QWidget

from ....core.data.image import Image
from ....core.errors import LinearsegError
from ...layers.conversion import image_of
from ...state.entries import Entry
from ...state.session import Session
from ..dock import MakeJob


class Step(QWidget):
    """A page fills `column`, starts jobs with `run`, and shows the session in `refresh`."""

    title: str

    def __init__(self, session: Session, run: Callable[[MakeJob], None]) -> None:
        super().__init__()
        self.session, self.run = session, run
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(4, 6, 4, 4)
        self.column.setSpacing(4)
        self.build()

    @property
    def is_idle(self) -> bool:
        return not self.session.runner.busy

    @property
    def entry(self) -> Entry:
        """For controls that are off while no image is open."""
        assert self.session.data.current is not None
        return self.session.data.current

    @property
    def image(self) -> Image | None:
        entry = self.session.data.current
        try:
            return None if entry is None else image_of(entry.image)
        except LinearsegError:
            return None  # the cause is shown when a job is run

    def text_field(self, apply: Callable[[str], None], tip: str) -> QLineEdit:
        field = QLineEdit()
        field.setToolTip(tip)

        def finish() -> None:
            if self.session.data.current is not None and field.isModified():
                text = field.text().strip()
                field.setModified(False)
                self.session.say("")
                self.session.attempt(partial(apply, text))
                self.session.changed.emit()

        field.editingFinished.connect(finish)
        return field

    @staticmethod
    def show_text(field: QLineEdit, text: object) -> None:
        """Unless the user is typing there."""
        if not (field.hasFocus() and field.isModified()):
            field.setText(str(text or ""))

    def build(self) -> None:
        raise NotImplementedError

    def refresh(self) -> None:
        raise NotImplementedError
