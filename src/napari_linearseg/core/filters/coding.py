"""Convolutional sparse coding (Eq. 3.3), in the Fourier domain.

Signals are (n, Z, Y, X) and their maps (n, filters, Z, Y, X). Convolution is circular, so callers
give the border no weight, or pad.
"""

import numpy as np
from scipy import fft

_RELAXATION = 1.8


def spectrum(array: np.ndarray) -> np.ndarray:
    """Return the real Fourier transform of `array` (..., Z, Y, X) over its last three axes."""
    return fft.rfftn(array, axes=_axes(array.shape))


def from_spectrum(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Invert `spectrum` for signals whose `shape` ends in (Z, Y, X). It may overwrite `array`."""
    axes = _axes(shape)
    return fft.irfftn(array, [shape[axis] for axis in axes], axes=axes, overwrite_x=True)


def filter_spectra(filters: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return the spectra of `filters` (n, Z, Y, X), centred on the origin of signals of `shape`."""
    placed = np.zeros((len(filters), *shape[-3:]), filters.dtype)
    sides = zip(filters.shape[-3:], shape[-3:], strict=True)
    wrapped = [(np.arange(side) - side // 2) % length for side, length in sides]
    placed[:, *np.ix_(*wrapped)] = filters
    return spectrum(placed)


def sparse_maps(
    signals: np.ndarray, spectra: np.ndarray, sparsity: float, iterations: int
) -> np.ndarray:
    """Solve Eq. 3.3, argmin_t ‖x - Σ_j f^j * t^j‖² + λ Σ_j ‖t^j‖₁, with λ = `sparsity`.

    `signals` x are (n, Z, Y, X), `spectra` come from `filter_spectra`, and the maps t are (n,
    filters, Z, Y, X). The method is over-relaxed ADMM. At each frequency its least-squares step has
    rank one, and so a closed form.
    """
    # Any penalty converges. This one does so soonest, for 8 to 121 filters.
    penalty = 0.22 * len(spectra) * sparsity**0.5 + 0.5
    threshold = sparsity / 2 / penalty
    gain = 1 / (penalty + (spectra.real**2 + spectra.imag**2).sum(axis=0))
    adjoint = _RELAXATION * spectra.conj()
    target = spectrum(signals)
    # `state` is the maps plus the scaled dual variable, which is its part within ±threshold.
    state = from_spectrum(adjoint * (gain * target)[:, None], signals.shape)
    for _ in range(iterations - 1):
        dual = np.clip(state, -threshold, threshold)
        state -= dual
        transformed = spectrum(state - dual)
        transformed *= spectra
        residual = gain * (target - transformed.sum(axis=1))
        np.multiply(adjoint, residual[:, None], out=transformed)
        state += from_spectrum(transformed, signals.shape)
        dual *= _RELAXATION - 1
        state -= dual
    return state - np.clip(state, -threshold, threshold)


def _axes(shape: tuple[int, ...]) -> tuple[int, ...]:
    return (-2, -1) if shape[-3] == 1 else (-3, -2, -1)
