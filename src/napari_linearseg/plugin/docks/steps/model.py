"""The page of the model: its preset and settings, and its files."""

from functools import partial
from pathlib import Path

from qtpy.QtWidgets import QWidget

from ....core.model.model import Model
from ....core.presets import PRESETS
from ....io.names import MASK_ENDING
from ....io.results.outputs import distinct_stems
from ....options import BANK_OPTIONS, CLASSIFIER_OPTIONS, DEEP_OPTIONS
from ....workflows.plots.curve_plots import draw_landscape, landscape_of
from ...jobs import files, segmenting
from ...state.masks import masks_of
from ...widgets.controls import Choice, advanced, button, check_box, form, row, text_label
from ...widgets.file_dialogs import BANK, MASK, MODEL, ask_to_save, file_button
from ...widgets.option_fields import OptionFields
from ...widgets.plot_view import PlotView
from .step import Step


class ModelStep(Step):
    """The Model tab: the preset with its options, and the files of models and filters."""

    title = "Model"

    def build(self) -> None:
        self.description = text_label()
        self.open_model = file_button("Open", MODEL, self.run, files.open_model)
        self.preset = Choice(self.session.settings.set_preset, "What Train makes.")
        self.summary = text_label()
        self.open_bank = file_button("Open", BANK, self.run, files.open_bank)
        self.save_bank = file_button("Save", BANK, self.run, files.save_bank)
        self.bank_options = OptionFields(BANK_OPTIONS, self._set_option)
        self.deep_options = OptionFields(DEEP_OPTIONS, self._set_option)
        self.fine_tune = check_box(
            "Go on from the current model",
            partial(setattr, self.session.settings, "fine_tunes"),
            "Corrections then add up. Otherwise training begins at the starter.",
        )
        self.deep = QWidget()
        self.deep.setLayout(form({**self.deep_options.rows, "": self.fine_tune}))
        self.save_mask = button(
            "Save mask…",
            self._save_mask,
            "After Segment: write the mask that you see as a TIFF with the image's pixel size.\n"
            "That of a GeoTIFF lies in the same place on the map.",
        )
        self.restore = button(
            "Back to the trained model", self._restore, "The starter took its place."
        )
        self.options = OptionFields(CLASSIFIER_OPTIONS, self._set_option)
        self.landscape = PlotView("The settings that the SVM tried. It kept the framed one.", 190)
        self._searched: object = None
        self.column.addLayout(form({"Preset": self.preset}))
        for widget in (self.summary, self.deep, self.description, self.restore):
            self.column.addWidget(widget)
        self.column.addLayout(row(self.open_model, self.save_mask))
        rows = self.bank_options.rows | {"": row(self.open_bank, self.save_bank)}
        self.column.addWidget(advanced("filters", rows))
        self.column.addWidget(advanced("classifier", self.options.rows))
        self.column.addWidget(self.landscape, 1)
        self.column.addStretch()
        settings, models = self.session.settings, self.session.models
        self.listen(settings.preset_changed, settings.bank_changed, self.session.results.changed)
        self.listen(models.replaced, models.mask_settings_changed)

    def refresh(self) -> None:
        self.description.setText(describe_model(self.session.models.current))
        session, preset = self.session, self.session.settings.preset
        self.preset.offer([(name, name) for name in PRESETS], session.settings.preset_name)
        self.summary.setText(preset.summary)
        for options in (self.options, self.bank_options, self.deep_options):
            options.show(preset, self.is_idle)
        for widget in (self.preset, self.open_bank):
            widget.setEnabled(self.is_idle)
        self.save_bank.setEnabled(self.is_idle and session.settings.bank is not None)
        self.deep.setVisible(preset.deep is not None)
        self.fine_tune.setChecked(session.settings.fine_tunes)
        self.fine_tune.setEnabled(self.is_idle and session.models.current is not None)
        self._show_landscape()
        self.open_model.setEnabled(self.is_idle)
        self.restore.setVisible(self.session.models.previous is not None)
        self.restore.setEnabled(self.is_idle)
        entry = session.data.current
        has_copy = entry is not None and len(masks_of(session, entry)) > 1
        self.save_mask.setEnabled(self.is_idle and (has_copy or bool(session.results.current)))

    def _set_option(self, name: str, value: object) -> None:
        if not self.session.runner.attempt(partial(self.session.settings.set_option, name, value)):
            self.refresh()  # which puts the field back

    def _restore(self) -> None:
        if self.session.models.previous is not None:
            self.session.models.set_model(*self.session.models.previous)
            if segmenting.lacks_result(self.session):
                self.run(segmenting.segment)

    def _save_mask(self) -> None:
        (stem,) = distinct_stems([self.entry.image.name])
        if path := ask_to_save(self, MASK, Path(stem + MASK_ENDING)):
            self.run(partial(files.save_mask, path=path))

    def _show_landscape(self) -> None:
        model = self.session.models.current
        searched = None if model is None else landscape_of(model)
        self.landscape.setVisible(searched is not None)
        if searched is not None and searched is not self._searched:
            self.landscape.show_plot(partial(draw_landscape, landscape=searched))
        self._searched = searched


def describe_model(model: Model | None) -> str:
    """One line that says what kind of model this is, and gives its threshold."""
    if model is None:
        return "There is no model yet."
    if model.is_starter:
        return f"Model: the starter, trained on generated lines, threshold {model.threshold:.3f}."
    channels = model.layout.channels
    facts = [f"{model.layout.ndim}D"]
    if model.origin.preset:
        facts.append(f"{model.origin.preset} preset")
    if model.bank is not None and model.stages[0].kind != "network":
        facts.append(f"{model.bank.count} filters")
    else:
        facts.append(model.stages[0].describe().partition(";")[0])
    if len(model.classes) > 1:
        facts.append(f"{len(model.classes)} classes")
    if channels != (0,):
        facts.append(
            f"channel {channels[0]}" if len(channels) == 1 else f"{len(channels)} channels"
        )
    return f"Model: {', '.join(facts)}, threshold {model.threshold:.3f}."
