"""Step 2: the preset, and the filters as they are learned."""

from __future__ import annotations

from functools import partial
from typing import Any

from magicgui.widgets import FloatSpinBox, SpinBox

from ...core.filters.bank import MAX_FILTERS, MAX_SIZE, Bank
from ...core.presets import PRESETS
from ...core.progress import Progress
from .. import files
from ..response_layer import ResponseLayer
from ..widgets.bank_view import Mosaic, ObjectiveCurve
from ..widgets.controls import Choice, advanced, button, form, row, text_label
from ..widgets.file_dialogs import BANK, ask_to_open, ask_to_save
from .step import Step


def _option_fields() -> list[Any]:
    """A field for each filter option of `presets.choose`, under that option's name."""
    weight: dict[str, Any] = {"min": 0, "max": 1000, "step": 0.0001}
    return [
        SpinBox(
            name="count",
            label="Filters",
            value=1,
            min=1,
            max=MAX_FILTERS,
            tooltip="More filters describe more kinds of pattern, and take longer.",
        ),
        SpinBox(
            name="size",
            label="Size in pixels",
            value=3,
            min=3,
            max=MAX_SIZE,
            step=2,
            tooltip="The side of each filter, an odd number.",
        ),
        FloatSpinBox(
            name="sparsity",
            label="Sparsity λ",
            tooltip="Higher values explain each spot with fewer filters, and ignore faint detail.",
            **weight,
        ),
        FloatSpinBox(
            name="diversity",
            label="Diversity ξ",
            tooltip="Higher values push the filters harder to differ from each other.",
            **weight,
        ),
        SpinBox(
            name="steps",
            label="Steps",
            value=1,
            min=1,
            max=100_000,
            tooltip="Raise this if the objective is still falling at the end.",
        ),
    ]


class FiltersStep(Step):
    title = "Filters"

    def build(self) -> None:
        self.preset = Choice(self.session.set_preset, "Sets the filters and the classifier.")
        self.summary = text_label()
        self.mosaic, self.objective = Mosaic(), ObjectiveCurve()
        self.mosaic.filter_clicked.connect(self._toggle_response)
        self.response = ResponseLayer.of(self.session)
        self.caption = text_label()
        self.open_bank = button("Open filters…", self._open)
        self.save_bank = button("Save filters…", self._save)
        self.options = {field.name: field for field in _option_fields()}
        for name, field in self.options.items():
            field.native.setKeyboardTracking(False)
            field.changed.connect(partial(self.session.set_option, name))

        fields = {field.label: field.native for field in self.options.values()}
        pictures = row(self.mosaic, self.objective)
        pictures.setStretch(0, 3)
        pictures.setStretch(1, 2)
        pictures.setSpacing(10)
        self.column.addLayout(form({"Preset": self.preset}))
        self.column.addWidget(self.summary)
        self.column.addLayout(pictures, 1)
        self.column.addWidget(self.caption)
        self.column.addLayout(row(self.open_bank, self.save_bank))
        self.column.addWidget(advanced("filters", fields))
        self.session.runner.progressed.connect(self._preview)

    def refresh(self) -> None:
        session, preset = self.session, self.session.preset
        self.preset.offer([(name, name) for name in PRESETS], session.preset_name)
        self.summary.setText(preset.summary)
        for name, field in self.options.items():
            with field.changed.blocked():
                field.value = getattr(preset.filters, name)
            field.enabled = self.is_idle
        self.preset.setEnabled(self.is_idle)
        self.open_bank.setEnabled(self.is_idle)
        self.save_bank.setEnabled(self.is_idle and session.bank is not None)
        if self.is_idle:
            self._show(session.bank, is_stale=session.usable_bank is None)
        self.mosaic.select(self.response.shown if self.mosaic.bank is session.bank else None)

    def _toggle_response(self, index: int) -> None:
        if index == self.response.shown:
            self.response.remove()
            self.session.say("")
        else:
            self.run(partial(self.response.show, index=index))

    def _preview(self, progress: Progress) -> None:
        if progress.bank is not None:
            self._show(progress.bank)

    def _show(self, bank: Bank | None, is_stale: bool = False) -> None:
        self.mosaic.show_bank(bank)
        self.objective.show_bank(bank)
        if bank is None:
            self.caption.setText("Filters appear here as they are learned.")
            return
        note = " Click one to try it." * self.is_idle
        if is_stale:
            note = " The images or settings have changed, so Train will learn new ones."
        self.caption.setText(f"{bank.count} filters of {bank.size} × {bank.size} pixels.{note}")

    def _open(self) -> None:
        if path := ask_to_open(self, BANK):
            self.run(partial(files.open_bank, path=path))

    def _save(self) -> None:
        if path := ask_to_save(self, BANK):
            self.run(partial(files.save_bank, path=path))
