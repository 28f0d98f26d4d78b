"""The "Segment lines" dock: a page for each step, over buttons that are always in reach."""

from __future__ import annotations

from functools import partial

from napari.components import ViewerModel
from qtpy.QtCore import QSize
from qtpy.QtWidgets import QTabWidget

from ..jobs import segmenting, training
from ..widgets.controls import row, scrolling
from ..widgets.starter_fields import StarterFields
from ..widgets.threshold import ThresholdSlider
from . import hints
from .connect_box import ConnectBox
from .dock import Dock
from .paint_bar import PaintBar
from .steps.classifier import ClassifierStep
from .steps.data import DataStep
from .steps.evaluation import EvaluationStep
from .steps.filters import FiltersStep
from .steps.step import Step


class SegmentDock(Dock):
    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, hints.next_step)
        self.data = DataStep(self.session, self.run)
        self.filters = FiltersStep(self.session, self.run)
        self.classifier = ClassifierStep(self.session, self.run)
        self.evaluation = EvaluationStep(self.session, self.run)
        self.steps: list[Step] = [self.data, self.filters, self.classifier, self.evaluation]
        self.pages = QTabWidget()
        self.pages.setStyleSheet("QTabBar::tab { padding: 4px 8px; min-width: 0px }")
        # A second dock below must not squeeze the page to nothing.
        self.pages.setMinimumHeight(220)
        for number, step in enumerate(self.steps, 1):
            self.pages.addTab(scrolling(step), f"{number} {step.title}")

        find = self.action(
            "Find lines",
            segmenting.find_lines,
            hints.before_finding,
            "Find the lines in the selected image with the starter. This needs no labels.",
        )
        self.starter = StarterFields(
            lambda **controls: self.run(partial(segmenting.find_lines, **controls))
        )
        learn = self.action(
            "Learn filters",
            training.learn,
            hints.before_learning_filters,
            "Learn the patterns that the images are made of. This needs no labels.",
        )
        train = self.action(
            "Train",
            training.train,
            hints.before_training,
            "Learn from the labels which pixels are lines, after learning filters if need be.",
        )
        segment = self.action(
            "Segment",
            segmenting.segment,
            hints.before_segmenting,
            "Find the lines in the image that is selected in step 1.",
        )
        evaluate = self.action(
            "Evaluate",
            segmenting.evaluate,
            hints.before_evaluating,
            "Compare the result with the labels, on every image that has some.",
        )
        learn.clicked.connect(partial(self._turn_to, self.filters))
        train.clicked.connect(self._turn_to_training)
        segment.clicked.connect(partial(self._turn_to, self.classifier))
        evaluate.clicked.connect(partial(self._turn_to, self.evaluation))
        suggest = self.action(
            "Show me where to label next",
            training.suggest,
            hints.before_suggesting,
            "Go to the unlabelled place where the model is least sure (key N).",
        )
        self.painting = PaintBar(self.session, suggest)
        self.threshold = ThresholdSlider()
        self.threshold.moved.connect(self.session.set_threshold)
        self.connect_pieces = ConnectBox(self.session)

        self.body.addWidget(self.pages, 1)
        self.body.addLayout(row(find, self.starter, stretch=1))
        self.body.addWidget(self.painting)
        self.body.addLayout(row(self.threshold, self.connect_pieces, stretch=0))
        self.body.addLayout(row(learn, train, segment, evaluate))
        self.refresh()

    def refresh(self) -> None:
        super().refresh()
        model = self.session.model
        self.threshold.show_value(None if model is None else model.threshold)
        self.starter.setVisible(model is not None and model.is_starter)
        self.starter.setEnabled(not self.session.runner.busy)
        if model is not None and model.is_starter and self.starter.isEnabled():
            self.starter.show_settings(model.starter_settings)
        self.painting.refresh()
        for step in self.steps:
            step.refresh()

    def closed(self) -> None:
        super().closed()
        self.painting.release()

    def minimumSizeHint(self) -> QSize:
        tabs = self.pages.tabBar()
        width = 0 if tabs is None else tabs.sizeHint().width() + 16
        return super().minimumSizeHint().expandedTo(QSize(width, 0))

    def _turn_to(self, step: Step, _checked: bool = False) -> None:
        self.pages.setCurrentIndex(self.steps.index(step))

    def _turn_to_training(self) -> None:
        # Someone who is painting and retraining keeps the brushes in view.
        preset = self.session.preset
        if preset.deep or (preset.has_bank and self.session.usable_bank is None):
            self._turn_to(self.filters)
