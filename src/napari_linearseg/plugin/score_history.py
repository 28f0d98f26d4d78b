"""The scores of the present model, and of those that were evaluated before it."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from ..core.progress import Report
from ..model_scores import ImageScores, ModelScores, export_scores
from .companion import Companion
from .runner import Job
from .session import Session


class ScoreHistory(Companion):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.current: ModelScores | None = None
        self.earlier: list[ModelScores] = []
        self._stages: object = None
        self._finished_count = 0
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
        images = tuple(
            ImageScores(layer.name, layer.unique_id in session.trained_on, result.curve)
            for layer, result in session.results.items()
            if result.curve is not None
        )
        name = f"model {self._finished_count + 1}" + f" ({model.preset})" * bool(model.preset)
        scores = ModelScores(name, model.threshold, images) if images else None
        if scores != self.current:
            self.current = scores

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
