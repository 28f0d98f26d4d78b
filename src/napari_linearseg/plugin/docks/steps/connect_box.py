"""The box that connects masks. It is one setting, in whichever dock it is shown."""

from qtpy.QtWidgets import QCheckBox
from superqt.utils import signals_blocked

from ....options import CONNECT
from ...state.session import Session


class ConnectBox(QCheckBox):
    def __init__(self, session: Session) -> None:
        super().__init__("Connect")
        self._session = session
        self.setToolTip(CONNECT)
        self.toggled.connect(session.set_connected)
        session.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        with signals_blocked(self):
            self.setChecked(self._session.is_connected)
