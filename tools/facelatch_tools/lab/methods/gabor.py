"""Gabor filter banks, as the papers on faces define them."""

import numpy as np
from scipy import fft

from facelatch.frame import Array

_K_MAX = np.pi / 2
_SPACING = np.sqrt(2)


def bank(scales: int, orientations: int, side_px: int, sigma: float) -> Array:
    """Complex masks. Each is a wave under a Gaussian, less its mean, so that shade is ignored."""
    y, x = np.indices((side_px, side_px)) - side_px // 2
    masks = []
    for k in _K_MAX / _SPACING ** np.arange(scales):
        envelope = (k / sigma) ** 2 * np.exp(-(k**2) * (x**2 + y**2) / (2 * sigma**2))
        for angle in np.pi * np.arange(orientations) / orientations:
            wave = np.exp(1j * k * (x * np.cos(angle) + y * np.sin(angle)))
            masks.append(envelope * (wave - np.exp(-(sigma**2) / 2)))
    return np.array(masks, np.complex64)


class Gabor:
    """Filters square pictures of one size, which are taken to be 0 beyond their edges."""

    def __init__(self, masks: Array, picture_px: int) -> None:
        self.masks = masks
        self._padded = (fft.next_fast_len(picture_px + masks.shape[1] // 2),) * 2
        self._spectra = fft.fft2(masks, self._padded)
        self._inside = slice(masks.shape[1] // 2, masks.shape[1] // 2 + picture_px)

    def magnitudes(self, grey: Array) -> Array:
        filtered = fft.ifft2(self._spectra * fft.fft2(grey.astype(np.float32), self._padded))
        magnitudes: Array = np.abs(filtered[:, self._inside, self._inside])
        return magnitudes
