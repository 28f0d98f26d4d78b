"""A dock's keys in the viewer."""

from collections.abc import Callable
from contextlib import suppress

from ..state.session import Session


class Keys:
    def __init__(self, session: Session, actions: dict[str, Callable[[], object]]) -> None:
        self._session, self._bound = session, list[str]()
        for key, action in actions.items():
            # A key that the user or another plugin has bound stays theirs.
            with suppress(ValueError):
                session.viewer.bind_key(key, lambda _, action=action: action())
                self._bound.append(key)

    def release(self) -> None:
        while self._bound and self._session.viewer is not None:
            self._session.viewer.bind_key(self._bound.pop(), None, overwrite=True)
