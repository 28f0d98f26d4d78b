"""Choosing how much to smooth the probability."""

from dataclasses import replace

from ...model.stages import SmoothingStage, log_odds
from ..crops import mean_width
from ..trainer import Fit, Training


def smooth_strokes(training: Training, fit: Fit) -> Fit:
    """A fit to few labels leaves specks and gaps, which a blur narrower than a line removes."""
    settings = training.preset.smoothing
    if settings is None or training.truth.fitted:
        return fit
    sigma = round(min(settings.most, settings.share * mean_width(training.strokes)), 2)
    return fit.adding(SmoothingStage(sigma, log_odds(fit.threshold)), 0.5)


def smooth_stack(training: Training, fit: Fit) -> Fit:
    settings, (*earlier, last) = training.preset.smoothing, fit.stages
    if settings is None or training.data.layout.ndim == 2:
        return fit
    if isinstance(last, SmoothingStage):
        return Fit((*earlier, replace(last, sigma=max(last.sigma, settings.stack))), fit.threshold)
    return fit.adding(SmoothingStage(settings.stack), fit.threshold)
