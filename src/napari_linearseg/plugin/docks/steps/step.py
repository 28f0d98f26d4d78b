"""What the pages have in common."""

from collections.abc import Callable

from qtpy.QtWidgets import QVBoxLayout, QWidget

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
        self.column.setSpacing(6)
        self.build()

    @property
    def is_idle(self) -> bool:
        return not self.session.runner.busy

    def build(self) -> None:
        raise NotImplementedError

    def refresh(self) -> None:
        raise NotImplementedError
