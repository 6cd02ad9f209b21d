"""Step 6d: does a map repeat itself? A mesh lines up far from its place, as if an eye had moved."""

import cv2
import numpy as np

from retinagate.recognition.vessels.vessel_map import SIDE, VesselMap

NEAR = 9  # px; within it, any line overlaps itself
USUAL = 0.1  # correlation; 97 % of the training eyes stay below it

_SHIFTS = np.fft.fftfreq(SIDE, 1 / SIDE)
_FAR = (np.hypot(_SHIFTS, _SHIFTS[:, None]) > NEAR).view(np.uint8)


def measure_repetition(vessels: VesselMap) -> float:
    """By how much the map's highest correlation with a shifted copy of itself exceeds a retina's."""
    # By its root, so that a few strong vessels cannot drown a faint pattern.
    detail = np.sign(vessels.detail) * np.sqrt(abs(vessels.detail)) * vessels.field
    spectrum = cv2.dft(detail)
    shifted = cv2.idft(cv2.mulSpectrums(spectrum, spectrum, 0, conjB=True), flags=cv2.DFT_REAL_OUTPUT)
    return max(0.0, float(cv2.minMaxLoc(shifted, _FAR)[1] / (shifted[0, 0] + 1e-6)) - USUAL)
