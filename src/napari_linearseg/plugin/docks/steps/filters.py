"""Step 2: the preset, and the filters as they are learned."""

from functools import partial

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QCheckBox, QSlider, QWidget

from ....core.filters.bank import Bank, LearningProgress
from ....core.presets import PRESETS
from ....core.progress import Progress
from ....options import BANK_OPTIONS, DEEP_OPTIONS
from ...jobs import files
from ...jobs.response_layer import ResponseLayer
from ...widgets.bank_view import Mosaic, ObjectiveCurve
from ...widgets.controls import Choice, advanced, form, row, text_label
from ...widgets.file_dialogs import BANK, file_button
from ...widgets.option_fields import OptionFields
from .. import hints
from .step import Step


class FiltersStep(Step):
    title = "Filters"

    def build(self) -> None:
        self.preset = Choice(self.session.set_preset, "Sets the filters and the classifier.")
        self.summary = text_label()
        self.mosaic, self.objective = Mosaic(), ObjectiveCurve()
        self.mosaic.filter_clicked.connect(self._toggle_response)
        self.response = ResponseLayer.of(self.session)
        self.plane = QSlider(Qt.Orientation.Horizontal)
        self.plane.setToolTip("Move through the planes of the 3D filters.")
        self.plane.valueChanged.connect(self.mosaic.show_plane)
        self.caption = text_label()
        self.open_bank = file_button("Open", BANK, self.run, files.open_bank)
        self.save_bank = file_button("Save", BANK, self.run, files.save_bank)
        self.options = OptionFields(BANK_OPTIONS, self.session.set_option)

        self.deep_options = OptionFields(DEEP_OPTIONS, self.session.set_option)
        self.goes_on = QCheckBox("Go on from the current model")
        self.goes_on.setToolTip(
            "Corrections then add up. Otherwise training begins at the starter."
        )
        self.goes_on.toggled.connect(partial(setattr, self.session, "goes_on"))
        self.deep = QWidget()
        self.deep.setLayout(form({**self.deep_options.rows, "": self.goes_on}))

        pictures = row(self.mosaic, self.objective)
        pictures.setStretch(0, 3)
        pictures.setStretch(1, 2)
        pictures.setSpacing(10)
        self.column.addLayout(form({"Preset": self.preset}))
        self.column.addWidget(self.summary)
        self.column.addLayout(pictures, 1)
        self.column.addWidget(self.plane)
        self.column.addWidget(self.caption)
        self.column.addWidget(self.deep)
        self.column.addLayout(row(self.open_bank, self.save_bank))
        self.column.addWidget(advanced("filters", self.options.rows))
        self.session.runner.progressed.connect(self._preview)

    def refresh(self) -> None:
        session, preset = self.session, self.session.preset
        self.preset.offer([(name, name) for name in PRESETS], session.preset_name)
        self.summary.setText(preset.summary)
        self.options.show(preset, self.is_idle)
        self.preset.setEnabled(self.is_idle)
        self.open_bank.setEnabled(self.is_idle)
        self.save_bank.setEnabled(self.is_idle and session.bank is not None)
        self.deep.setVisible(preset.deep is not None)
        self.deep_options.show(preset, self.is_idle)
        self.goes_on.setChecked(session.goes_on)
        self.goes_on.setEnabled(self.is_idle and session.model is not None)
        if preset.deep:
            model = session.model
            if self.is_idle:
                self._show(model.bank if model and model.stages[0].kind == "network" else None)
        elif not preset.has_bank:
            self._show(None)
            self.caption.setText(hints.NO_BANK)
        elif self.is_idle:
            self._show(session.bank, is_stale=session.usable_bank is None)
        self.mosaic.select(self.response.shown if self.mosaic.bank is session.bank else None)

    def _toggle_response(self, index: int) -> None:
        if index == self.response.shown:
            self.response.remove()
            self.session.say("")
        elif self.mosaic.bank is self.session.bank:
            self.run(partial(self.response.show, index=index))

    def _preview(self, progress: Progress) -> None:
        if isinstance(progress, LearningProgress):
            self._show(progress.bank)

    def _show(self, bank: Bank | None, is_stale: bool = False) -> None:
        self.objective.name = "loss" if self.session.preset.deep else "objective"
        self.mosaic.show_bank(bank)
        self.objective.show_bank(bank)
        reach = 0 if bank is None else bank.filters.shape[1] // 2
        self.plane.setRange(-reach, reach)
        self.plane.setVisible(reach > 0)
        if bank is None:
            self.caption.setText("Filters appear here as they are learned.")
            return
        if self.session.preset.deep:
            self.caption.setText(
                f"The {bank.count} filters of the network's first layer, and its loss."
            )
            return
        note = " Click one to try it." * self.is_idle
        if is_stale:
            note = " The images or settings have changed, so Train will learn new ones."
        sides = " × ".join(map(str, bank.filters.shape[-bank.ndim :]))
        what = "voxels, one plane at a time" if reach else "pixels"
        self.caption.setText(f"{bank.count} filters of {sides} {what}.{note}")
