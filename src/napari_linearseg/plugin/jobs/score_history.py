"""The scores of the present model, and of those that were evaluated before it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.data.arrays import is_large
from ...core.metrics.centrelines import Overlap
from ...core.progress import OnProgress
from ...workflows.evaluation.export import export_scores
from ...workflows.evaluation.model_scores import ImageScores, ModelScores
from ..layers.conversion import image_of
from ..layers.results import Result
from ..state.runner import Job, Runner
from ..state.session import Companion, Session
from .kinds import saving_job

if TYPE_CHECKING:
    from ...core.model.model import Model


class ScoreHistory(Companion):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.current: ModelScores | None = None
        self.earlier: list[ModelScores] = []
        self._stages: object = None
        self._finished_count = 0
        self._overlaps: dict[Result, tuple[float, Overlap]] = {}
        # Thinning takes longer than the slider may wait, so it has a runner of its own.
        self.thinner = Runner()
        self.thinner.ended.connect(self._thinned)
        # Results with their thresholds. What has failed is not tried again and again.
        self._started: set[tuple[Result, float]] = set()
        self._failed: set[tuple[Result, float]] = set()
        # Also while no dock is open. A page calls `update` itself, as it may be told first.
        session.changed.connect(self.update)

    def update(self) -> None:
        session, model = self.session, self.session.model
        if model is None:
            return
        # A new threshold makes a new `Model` of the same stages.
        if model.stages is not self._stages and self.current is not None:
            self.earlier.append(self.current)
            self._finished_count += 1
        self._stages = model.stages
        overlaps = self._overlaps_at(model)
        images = tuple(
            ImageScores(
                layer.name,
                result.curve,
                overlaps.get(result),
                layer.unique_id in session.trained_on,
            )
            for layer, result in session.results.items()
            if result.curve is not None
        )
        name = f"model {self._finished_count + 1}" + f" ({model.origin.preset})" * bool(
            model.origin.preset
        )
        scores = ModelScores(name, model.threshold, images) if images else None
        if scores != self.current:
            self.current = scores

    def _overlaps_at(self, model: Model) -> dict[Result, Overlap]:
        """Those that are known for this threshold. It starts work on the others."""
        threshold, layout = model.threshold, model.layout
        wanted = [
            result
            for result in self.session.results.values()
            if result.is_dense and result.labels is not None and not is_large(result.labels.shape)
        ]
        self._overlaps = {
            result: known
            for result, known in self._overlaps.items()
            if result in wanted and known[0] == threshold
        }
        missing = {r: image_of(r.image, layout.axes) for r in wanted if r not in self._overlaps}

        def work(_: OnProgress) -> Iterator[dict[Result, tuple[float, Overlap]]]:
            for result, image in missing.items():
                yield {result: (threshold, result.overlap(threshold, image, layout))}

        if (
            not {(result, threshold) for result in missing} <= self._failed
            and not self.thinner.busy
        ):
            self._started = {(result, threshold) for result in missing}
            self.thinner.start(Job("Thinning", work, lambda found: self._overlaps.update(found)))
        return {result: overlap for result, (_, overlap) in self._overlaps.items()}

    def _thinned(self, problem: str) -> None:
        if problem:
            self._failed = set(self._started)
            self.session.say(f"There is no clDice. {problem}", is_problem=True)
        self.session.changed.emit()

    @property
    def models(self) -> list[ModelScores]:
        return self.earlier + ([] if self.current is None else [self.current])

    def forget_earlier(self) -> None:
        self.earlier = []
        self.session.changed.emit()

    def export(self, session: Session, path: Path) -> Job[object]:

        save, done = (
            partial(export_scores, path, self.models),
            f"Saved {path.name}, and the curves beside it.",
        )
        return saving_job(session, "Exporting the scores", save, done)
