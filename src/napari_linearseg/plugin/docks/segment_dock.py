"""The "Segment lines" dock: find the lines, improve them, and go on to measure."""

from functools import partial

from napari.components import ViewerModel
from qtpy.QtCore import QSize
from qtpy.QtWidgets import QTabWidget, QWidget

from ...core.filters.bank import LearningProgress
from ...core.progress import Progress
from ..jobs import files, segmenting, training
from ..widgets.controls import arrow, button, emphasise, row, scrolling
from ..widgets.file_dialogs import MODEL, file_button
from . import hints
from .dock import Dock
from .steps.data import DataStep
from .steps.evaluation import EvaluationStep
from .steps.image_bar import ImageBar
from .steps.improve import ImproveStep
from .steps.model import ModelStep
from .steps.project_bar import Notices
from .steps.step import Step


class SegmentDock(Dock):
    """The main dock. Until More is clicked, it shows only what finds, corrects and trains."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, hints.next_step)
        self.notices = Notices(self.session, self.run)
        self.bar = ImageBar(self.session, self.run)
        self.improve = ImproveStep(self.session, self.run)
        self.data = DataStep(self.session, self.run)
        self.model = ModelStep(self.session, self.run)
        self.evaluation = EvaluationStep(self.session, self.run)
        self.steps: list[Step] = [self.improve, self.data, self.model, self.evaluation]
        self.pages, self._space = QTabWidget(), QWidget()
        self.pages.setStyleSheet("QTabBar::tab { padding: 4px 10px; min-width: 0px }")
        # A second dock below must not squeeze the page to nothing.
        self.pages.setMinimumHeight(220)
        for step in self.steps:
            self.pages.addTab(scrolling(step), step.title)
        self.more = button(
            "More",
            self._toggle_more,
            "The threshold, paths, classes, ground truth, presets, scores, models and projects.",
        )
        self.more.setCheckable(True)
        self.find_lines = self.action(
            "Find lines",
            segmenting.find_lines,
            hints.before_finding,
            "Find the lines in this image with the starter network. This needs no labels.",
        )
        learn = self.action(
            "Learn filters",
            training.learn,
            hints.before_learning_filters,
            "Learn the patterns that the images are made of. This needs no labels.",
        )
        self.train = self.action(
            "Train",
            training.train,
            hints.before_training,
            "Train the chosen preset on all the labels. From strokes, the default gives the very\n"
            "model that Live update shows.",
        )
        self.segment = self.action(
            "Segment", segmenting.segment, hints.before_segmenting, "Apply the model to this image."
        )
        evaluate = self.action(
            "Evaluate",
            segmenting.evaluate,
            hints.before_evaluating,
            "Compare the result with the labels, on every image that has some.",
        )
        evaluate.clicked.connect(self._show_scores)
        self.save_model = file_button(
            "Save", MODEL, self.run, files.save_model, "One file holds all that the model is."
        )
        self.to_measure = button(
            "Measure it ►", partial(self.lead_on, "Measure"), "Get lengths, widths and branches."
        )
        self.to_batch = button(
            "Run on all ►", partial(self.lead_on, "Batch segment"), "Apply the model to a folder."
        )

        self.body.setSpacing(4)
        self.body.addWidget(self.notices)
        self.body.addWidget(self.bar)
        self.body.addLayout(row(self.find_lines, self.bar.channel, self.improve.live, stretch=0))
        self.body.addWidget(self.pages, 1)
        self.body.addWidget(self._space, 1)
        self.body.addLayout(row(learn, self.train, self.segment, evaluate))
        self.body.addLayout(row(self.more, self.save_model, self.to_measure, self.to_batch))
        self._is_learning = False
        for source in (self.session.runner, self.live):
            source.progressed.connect(self._watch_learning)
        settings = self.session.settings
        self.listen(settings.preset_changed, settings.bank_changed, settings.classes_changed)
        self.listen(self.session.models.live_toggled, self.evaluation.history.changed)
        self._show_more(False)
        self.refresh_all()

    def refresh(self) -> None:
        super().refresh()
        session, is_idle = self.session, not self.session.runner.busy
        models = session.models
        self._is_learning &= not is_idle or self.live.busy
        shows_more = self.more.isChecked()
        has_page = bool(shows_more or models.current or session.settings.bank or models.is_live)
        self.pages.setVisible(has_page or self._is_learning)
        self._space.setVisible(self.pages.isHidden())
        self.save_model.setVisible(shows_more and models.current is not None)
        for widget in (self.to_measure, self.to_batch):
            widget.setVisible(models.current is not None)
        for widget in (self.save_model, self.to_batch):
            widget.setEnabled(is_idle and models.current is not None)
        self.to_measure.setEnabled(is_idle and session.results.current is not None)
        named = hints.next_button(session)
        steps = self.find_lines, self.train, self.segment, self.to_measure
        for widget in (self.bar.open_images, *steps):
            emphasise(widget, bool(named) and widget.text().startswith(named))
        is_scored = bool(self.evaluation.history.models) or bool(session.data.labelled)
        self.pages.setTabVisible(self.steps.index(self.evaluation), is_scored)

    def closed(self) -> None:
        super().closed()
        self.improve.release()

    def minimumSizeHint(self) -> QSize:
        # As wide as it is with More, so that the picture does not shift.
        width = sum(brush.sizeHint().width() + 4 for brush in self.improve.brushes) + 24
        return super().minimumSizeHint().expandedTo(QSize(width, 0))

    def _toggle_more(self) -> None:
        # With no model, there is nothing to improve yet.
        is_early = self.more.isChecked() and self.pages.isHidden()
        self._show_more(self.more.isChecked())
        self.pages.setCurrentIndex(self.steps.index(self.data if is_early else self.improve))

    def _show_more(self, is_shown: bool) -> None:
        self.more.setChecked(is_shown)
        self.more.setIcon(arrow("▼" if is_shown else "►"))
        if (tabs := self.pages.tabBar()) is not None:
            tabs.setVisible(is_shown)
        self.improve.show_more(is_shown)
        self.bar.shows_more = is_shown
        self.bar.refresh()
        self.refresh()

    def _show_scores(self) -> None:
        self._show_more(True)
        self.pages.setCurrentIndex(self.steps.index(self.evaluation))

    def _watch_learning(self, progress: Progress) -> None:
        if isinstance(progress, LearningProgress):
            if not self._is_learning:
                self._is_learning = True
                self.pages.setCurrentIndex(self.steps.index(self.improve))
                self.refresh()
            self.improve.filters.show_bank(progress.bank)
