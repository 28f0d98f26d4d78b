"""State that lives as long as a session, and so outlives a closed dock."""

from __future__ import annotations

from typing import Self

from qtpy.QtCore import QObject

from .session import Session


class Companion(QObject):
    """There is one of each subclass for a session, made on first use."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.session = session

    @classmethod
    def of(cls, session: Session) -> Self:
        return session.findChild(cls) or cls(session)
