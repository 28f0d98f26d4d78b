"""Several methods trained on the same images, and scored on the same held-out ones."""

from __future__ import annotations

from time import perf_counter

from .core import training
from .core.errors import Cancelled, LinearsegError
from .core.evaluation import Curve
from .core.filters.bank import Bank
from .core.presets import Preset
from .core.progress import Progress, Report, shares, silent
from .io.dataset import Examples
from .options import bank_recipe, has_bank
from .outcomes import Outcome
from .scoring import compare
from .split import Split


class Contest:
    """Runs methods one by one. A bank is learned once, and its time counts for all who use it."""

    def __init__(self, split: Split, *, channel: int | None = None, seed: int = 0) -> None:
        self._training, self._held_out = Examples(split.training), Examples(split.held_out)
        self._channel, self._seed = channel, seed
        self._banks: dict[object, tuple[Bank, float]] = {}

    def run(self, method: str, preset: Preset, progress: Report = silent) -> Outcome:
        """Only cancelling raises, so that one method's failure does not stop the rest."""

        def report(step: Progress) -> None:
            progress(Progress(f"{method}: {step.task}", step.done, step.total))

        try:
            return self._score(method, preset, report)
        except Cancelled:
            raise
        except LinearsegError as error:
            cause = str(error)
        except MemoryError:
            cause = "There is not enough memory for this method."
        except Exception as error:
            cause = f"This is a fault in napari-linearseg. {type(error).__name__}: {error}"
        return Outcome(method, problem=cause)

    def _score(self, method: str, preset: Preset, report: Report) -> Outcome:
        bank, filter_seconds = self._bank(preset, report) if has_bank(preset) else (None, 0.0)
        start = perf_counter()
        model = training.train_model(
            self._training,
            preset,
            bank=bank,
            channel=self._channel,
            seed=self._seed,
            progress=report,
        )
        trained = perf_counter()
        parts = zip(self._held_out, shares(report, "Evaluating", len(self._held_out)), strict=True)
        curve = Curve.pooled([compare(model, e, None, share).curve for e, share in parts])
        seconds = filter_seconds, trained - start, perf_counter() - trained
        return Outcome(method, curve, model.threshold, *seconds)

    def _bank(self, preset: Preset, report: Report) -> tuple[Bank, float]:
        recipe = bank_recipe(preset)
        if recipe not in self._banks:
            start = perf_counter()
            bank = training.learn_bank(
                self._training, preset, channel=self._channel, seed=self._seed, progress=report
            )
            self._banks[recipe] = bank, perf_counter() - start
        return self._banks[recipe]
