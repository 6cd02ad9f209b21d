"""No camera takes the same picture twice, so pixels that were seen before are a replay."""

import hashlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray


def fingerprint(frame: "NDArray[Any]") -> bytes:
    """Covers the green channel alone: recognition reads no other, so changing one disguises nothing."""
    green = frame[..., 1] if frame.ndim == 3 else frame
    return hashlib.sha256(green.copy().data).digest()[:16]
