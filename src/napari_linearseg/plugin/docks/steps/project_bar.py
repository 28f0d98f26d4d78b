"""The project's buttons, and notices of missing images and lost strokes."""

from functools import partial

from qtpy.QtWidgets import QVBoxLayout, QWidget

from ....io.sheets import listed
from ...project.autosave import Autosave
from ...project.keeper import ProjectKeeper
from ...widgets.controls import NOTICE_STYLE, button, row, text_label
from ...widgets.file_dialogs import PROJECT, ask_to_save, file_button
from .step import Step


class ProjectBar(Step):
    """The buttons that open and save a project."""

    def build(self) -> None:
        self.keeper = ProjectKeeper.of(self.session)
        self.open_project = file_button(
            "Open",
            PROJECT,
            self.run,
            self.keeper.open,
            "Add a saved project's images, labels and model.",
        )
        self.save_project = button(
            "Save project…",
            self._save,
            "One file holds the labels, settings, filters and model, and where the images are.",
        )
        self.column.setContentsMargins(0, 0, 0, 0)
        self.column.addLayout(row(self.open_project, self.save_project))

    def refresh(self) -> None:
        has_content = bool(self.session.data.candidates or self.keeper.waiting)
        self.open_project.setEnabled(self.is_idle)
        self.save_project.setEnabled(self.is_idle and has_content)

    def _save(self) -> None:
        if path := ask_to_save(self, PROJECT, self.keeper.path):
            self.run(partial(self.keeper.save, path=path))


class Notices(Step):
    """Tells of autosaved strokes that can be restored, and of a project's missing images."""

    def build(self) -> None:
        self.keeper, self.autosave = ProjectKeeper.of(self.session), Autosave.of(self.session)
        self.offer_text, self.missing = text_label(), text_label()
        for notice in (self.offer_text, self.missing):
            notice.setStyleSheet(NOTICE_STYLE)
        restore = button(
            "Restore", lambda: self.run(self.autosave.restore), "Open them with their images."
        )
        discard = button("Discard", self.autosave.discard, "Delete them for good.")
        self.offer = QWidget()
        offer = QVBoxLayout(self.offer)
        offer.setContentsMargins(0, 0, 0, 6)
        offer.addWidget(self.offer_text)
        offer.addLayout(row(restore, discard))
        self.column.setContentsMargins(0, 0, 0, 0)
        self.column.addWidget(self.offer)
        self.column.addWidget(self.missing)
        self.listen(self.keeper.changed, self.autosave.changed)

    def refresh(self) -> None:
        orphans, names = self.autosave.orphans, [image.info.name for image in self.keeper.waiting]
        self.setVisible(bool(orphans or names))
        self.offer.setVisible(bool(orphans))
        self.offer.setEnabled(self.is_idle)
        if orphans:
            self.offer_text.setText(f"Strokes of {orphans[0].written:%d %b, %H:%M} were not saved.")
        self.missing.setVisible(bool(names))
        self.missing.setText(
            f"Missing: {listed(names)}. The labels are kept, and come back when you open the image."
        )
