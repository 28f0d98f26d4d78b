"""The scores of the present model, and of those that were evaluated before it."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from ...core.data.arrays import is_large
from ...core.progress import OnProgress
from ...workflows.evaluation.export import export_scores
from ...workflows.evaluation.model_scores import ImageScores, ModelScores
from ...workflows.evaluation.scored import ScoredPrediction
from ..layers.conversion import TRACING
from ..state.runner import Job, Runner
from ..state.session import Controller, Session
from .kinds import saving_job


class ScoreHistory(Controller):
    """The `current` model's scores, if it was evaluated, and those of `earlier` models.

    A centreline is right `within` that distance of a true one, in the image's unit. Thinning
    takes longer than the threshold's slider may wait, so `thinner` adds those scores later.
    """

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.current: ModelScores | None = None
        self.earlier: list[ModelScores] = []
        self.within: float | None = None
        self._stages: object = None
        self._model_number = 1
        # Fields of `ImageScores`, by a prediction and `within`. Work that failed leaves none.
        self._centreline_scores: dict[tuple[ScoredPrediction, float | None], dict[str, Any]] = {}
        self.thinner = Runner()
        self.thinner.report_to(session.status, "The centrelines have no scores.")
        for signal in (session.results.changed, session.data.changed, self.thinner.ended):
            signal.connect(self._update)

    @property
    def models(self) -> list[ModelScores]:
        """The scores of every model that was evaluated, oldest first."""
        return self.earlier if self.current is None else [*self.earlier, self.current]

    def set_within(self, within: float | None) -> None:
        """Score the centrelines again with this tolerance. None is the default of 3 pixels."""
        self.within = within
        self._update()

    def forget_earlier(self) -> None:
        """Drop the scores of all models but the current one."""
        self.earlier = []
        self.changed.emit()

    def export(self, session: Session, path: Path) -> Job[object]:
        """The job that saves every model's scores in the CSV `path`, and the curves beside it."""
        save = partial(export_scores, path, self.models)
        done = f"Saved {path.name}, and the curves beside it."
        return saving_job(session, "Exporting the scores", save, done)

    def _update(self) -> None:
        session, model = self.session, self.session.models.current
        if model is None:
            return
        # A new threshold makes a new `Model` of the same stages.
        if model.stages is not self._stages and self.current is not None:
            self.earlier.append(self.current)
            self.current = None
            self._model_number += 1
        self._stages = model.stages
        images, dense, thresholds = [], [], set()
        for entry in session.data.entries:
            result = session.results.by_image.get(entry.image)
            if result is None or result.scored is None:
                continue
            thresholds.add(result.model.threshold)
            if result.is_dense and not is_large(result.scored.labels.shape):
                dense.append(result.scored)
            scores = ImageScores(
                entry.image.name,
                result.scored.curve,
                is_trained_on=entry.image.unique_id in session.models.training_ids,
                is_traced=entry.labels is not None and TRACING in entry.labels.metadata,
                **self._centreline_scores.get((result.scored, self.within), {}),
            )
            images.append(scores)
        # The last scores stand until every mask has followed the threshold.
        if len(thresholds) > 1:
            return
        name = f"model {self._model_number}"
        if model.origin.preset:
            name += f" ({model.origin.preset})"
        latest = ModelScores(name, thresholds.pop(), tuple(images)) if images else None
        if latest != self.current:  # An equal one has its images' curves pooled already.
            self.current = latest
        self._score_centrelines(dense)
        self.changed.emit()

    def _score_centrelines(self, predictions: list[ScoredPrediction]) -> None:
        """Forget the scores that are no longer wanted, and start work on one that is missing."""
        keys = [(scored, self.within) for scored in predictions]
        known = self._centreline_scores
        self._centreline_scores = {key: known[key] for key in keys if key in known}
        key = next((key for key in keys if key not in known), None)
        if key is None or self.thinner.busy:
            return
        scored, within = key

        def work(_: OnProgress) -> Iterator[dict[str, Any]]:
            overlap, line_errors = scored.centreline_scores(within)
            yield {"overlap": overlap, "line_errors": line_errors, "confusion": scored.confusion()}

        self._centreline_scores[key] = {}
        self.thinner.start(Job("Thinning", work, self._centreline_scores[key].update))
