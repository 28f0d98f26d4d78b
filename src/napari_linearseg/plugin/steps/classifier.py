"""Step 3: the model."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from ...core.presets import CLASSIFIERS
from .. import files
from ..widgets.controls import Choice, advanced, button, row, text_label
from ..widgets.file_dialogs import MODEL, ask_to_open, ask_to_save
from .step import Step

if TYPE_CHECKING:
    from ...core.model import Model

PLAIN_NAMES = {"mlp": "small neural network", "svm": "support vector machine"}
CHOICES = [("as in the preset", None), *((PLAIN_NAMES.get(n, n), n) for n in CLASSIFIERS)]


class ClassifierStep(Step):
    title = "Classifier"

    def build(self) -> None:
        self.description = text_label()
        self.open_model = button("Open model…", self._open)
        self.save_model = button(
            "Save model…", self._save, "One file holds the filters, classifier and threshold."
        )
        self.classifier = Choice(
            partial(self.session.set_option, "classifier"),
            "What decides, from the filters' responses, whether a pixel is on a line.",
        )
        self.outputs = text_label(
            "Segment adds two layers. The mask is shown in cyan and follows the threshold below. "
            "To see the probability, click the eye beside it in the layer list."
        )
        self.column.addWidget(self.description)
        self.column.addLayout(row(self.open_model, self.save_model))
        self.column.addWidget(self.outputs)
        self.column.addWidget(advanced("classifier", {"Classifier": self.classifier}))
        self.column.addStretch()

    def refresh(self) -> None:
        self.description.setText(describe_model(self.session.model))
        self.classifier.offer(CHOICES, self.session.options.get("classifier"))
        self.classifier.setEnabled(self.is_idle)
        self.open_model.setEnabled(self.is_idle)
        self.save_model.setEnabled(self.is_idle and self.session.model is not None)

    def _open(self) -> None:
        if path := ask_to_open(self, MODEL):
            self.run(partial(files.open_model, path=path))

    def _save(self) -> None:
        if path := ask_to_save(self, MODEL):
            self.run(partial(files.save_model, path=path))


def describe_model(model: Model | None) -> str:
    if model is None:
        return "There is no model yet."
    channels = model.layout.channels
    facts = [f"{model.layout.ndim}D"]
    if model.preset:
        facts.append(f"{model.preset} preset")
    if model.bank is not None:
        facts.append(f"{model.bank.count} filters")
    if channels != (0,):
        facts.append(
            f"channel {channels[0]}" if len(channels) == 1 else f"{len(channels)} channels"
        )
    return f"Model: {', '.join(facts)}, threshold {model.threshold:.3f}."
