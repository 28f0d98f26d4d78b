"""Step 3: the model."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ....io.names import MASK_ENDING
from ....options import CLASSIFIER_OPTIONS
from ....workflows.plots.curve_plots import draw_landscape, landscape_of
from ...jobs import files
from ...state.masks import masks_of
from ...widgets.controls import advanced, button, row, text_label
from ...widgets.file_dialogs import MASK, MODEL, ask_to_save, file_button
from ...widgets.option_fields import OptionFields
from ...widgets.plot_view import PlotView
from .step import Step

if TYPE_CHECKING:
    from ....core.model.model import Model


class ClassifierStep(Step):
    title = "Classifier"

    def build(self) -> None:
        self.description = text_label()
        self.open_model = file_button("Open", MODEL, self.run, files.open_model)
        self.save_model = file_button(
            "Save",
            MODEL,
            self.run,
            files.save_model,
            "One file holds the filters, classifier and threshold.",
        )
        self.save_mask = button(
            "Save mask…",
            self._save_mask,
            "After Segment: write the mask that you see as a TIFF with the image's pixel size.\n"
            "That of a GeoTIFF lies in the same place on the map.",
        )
        self.restore = button(
            "Back to the trained model", self._restore, "The starter took its place."
        )
        self.options = OptionFields(CLASSIFIER_OPTIONS, self.session.set_option)
        self.landscape = PlotView("The settings that the SVM tried. It kept the framed one.", 190)
        self._searched: object = None
        self.outputs = text_label(
            "Segment adds two layers. The mask is shown in cyan and follows the threshold below. "
            "To see the probability, click the eye beside it in the layer list."
        )
        self.column.addWidget(self.description)
        self.column.addLayout(row(self.open_model, self.save_model))
        self.column.addWidget(self.restore)
        self.column.addWidget(self.outputs)
        self.column.addWidget(self.save_mask)
        self.column.addWidget(advanced("classifier", self.options.rows))
        self.column.addWidget(self.landscape, 1)
        self.column.addStretch()

    def refresh(self) -> None:
        self.description.setText(describe_model(self.session.model))
        self.options.show(self.session.preset, self.is_idle)
        self._show_landscape()
        self.open_model.setEnabled(self.is_idle)
        self.restore.setVisible(self.session.set_aside is not None)
        self.restore.setEnabled(self.is_idle)
        self.save_model.setEnabled(self.is_idle and self.session.model is not None)
        entry = self.session.data.current
        masks = [] if entry is None else masks_of(self.session, entry)
        has_result = len(masks) > 1 or (entry is not None and entry.image in self.session.results)
        self.save_mask.setEnabled(self.is_idle and has_result)

    def _restore(self) -> None:
        if self.session.set_aside is not None:
            self.session.set_model(*self.session.set_aside)

    def _save_mask(self) -> None:
        entry = self.session.data.current
        assert entry is not None
        from ....io.results.outputs import distinct_stems

        if path := ask_to_save(
            self, MASK, Path(distinct_stems([entry.image.name])[0] + MASK_ENDING)
        ):
            self.run(partial(files.save_mask, path=path))

    def _show_landscape(self) -> None:
        searched = None if self.session.model is None else landscape_of(self.session.model)
        self.landscape.setVisible(searched is not None)
        if searched is not None and searched is not self._searched:
            self.landscape.show_plot(partial(draw_landscape, landscape=searched))
        self._searched = searched


def describe_model(model: Model | None) -> str:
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
    if channels != (0,):
        facts.append(
            f"channel {channels[0]}" if len(channels) == 1 else f"{len(channels)} channels"
        )
    return f"Model: {', '.join(facts)}, threshold {model.threshold:.3f}."
