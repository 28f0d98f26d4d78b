"""The scores of the present model, and of those that were evaluated before it."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.evaluation import binarise
from ..core.measuring.overlap import Overlap
from ..core.progress import Report
from ..model_scores import ImageScores, ModelScores, export_scores
from ..scratch import is_large
from .companion import Companion
from .layers import image_of
from .results import Result
from .runner import Job, Runner
from .session import Session

if TYPE_CHECKING:
    from ..core.model import Model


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
        self._has_failed = False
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
                layer.unique_id in session.trained_on,
                result.curve,
                overlaps.get(result),
            )
            for layer, result in session.results.items()
            if result.curve is not None
        )
        name = f"model {self._finished_count + 1}" + f" ({model.preset})" * bool(model.preset)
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

        def work(_: Report) -> Iterator[dict[Result, tuple[float, Overlap]]]:
            for result, image in missing.items():
                assert result.labels is not None
                mask = binarise(result.probability, threshold)
                yield {result: (threshold, Overlap.of(mask, result.labels, image, layout))}

        if missing and not self.thinner.busy and not self._has_failed:
            self.thinner.start(Job("Thinning", work, lambda found: self._overlaps.update(found)))
        return {result: overlap for result, (_, overlap) in self._overlaps.items()}

    def _thinned(self, problem: str) -> None:
        # Otherwise the update that follows would try again, for ever.
        self._has_failed = bool(problem)
        self.session.changed.emit()
        self._has_failed = False

    @property
    def models(self) -> list[ModelScores]:
        return self.earlier + ([] if self.current is None else [self.current])

    def forget_earlier(self) -> None:
        self.earlier = []
        self.session.changed.emit()

    def export(self, session: Session, path: Path) -> Job[str]:
        models = self.models

        def work(_: Report) -> Iterator[str]:
            export_scores(path, models)
            yield f"Saved {path.name}, and the curves beside it."

        return Job("Exporting the scores", work, session.say)
