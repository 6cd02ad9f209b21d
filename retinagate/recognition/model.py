"""Step 7: the LDA, run by onnxruntime, and the scale on which its score means a false-match rate."""

import hashlib
import json
import math
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import onnxruntime

from retinagate.errors import UnfitModel
from retinagate.recognition.matching.correlation import FEATURES
from retinagate.recognition.picture.images import Array
from retinagate.recognition.search.quantiser import Quantiser

EXTRACTOR = 1  # raise it with any change to what a feature measures
SHIPPED = Path(__file__).parents[1] / "models"
MANIFEST, LDA, QUANTISER = "manifest.json", "lda.onnx", "quantiser.npz"


class Lda:
    def __init__(self, onnx: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(onnx, options, ["CPUExecutionProvider"])

    def margins(self, features: Array) -> Array:
        """One to each row of features."""
        _, by_class = self._session.run(None, {"features": features.astype(np.float32)})
        return np.asarray(by_class[:, 1])


@dataclass(frozen=True)
class Tail:
    """A share `rate` of impostors is taken to lie above `start`, falling off by e with each `scale`."""

    start: float
    rate: float
    scale: float

    def __post_init__(self) -> None:
        if not (math.isfinite(self.start) and 0 < self.rate < 1 and 0 < self.scale < math.inf):
            raise ValueError(f"{self} is no tail")

    def score(self, margins: Array) -> Array:
        """6 means that one stranger in a million would reach that margin."""
        return (margins - self.start) / (self.scale * math.log(10)) - math.log10(self.rate)


class Model:
    """A folder that `train` wrote. One that is damaged, or does not fit this extractor, is refused."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            trained_for = manifest["extractor"], tuple(manifest["features"])
            self._checksums: dict[str, str] = dict(manifest["sha256"])
            self._tail = Tail(**manifest["tail"])
            self.version = self._checksums[LDA][:12]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise UnfitModel(f"Cannot read {folder / MANIFEST} ({error}). Reinstall or retrain.") from error
        if trained_for != (EXTRACTOR, FEATURES):
            raise UnfitModel(
                f"The model in {folder} was trained for another extractor. Reinstall or retrain."
            )
        self._lda = Lda(self._read(LDA))

    def score(self, features: Array) -> float:
        return float(self._tail.score(self._lda.margins(features[None]))[0])

    @cached_property
    def quantiser(self) -> Quantiser:
        return Quantiser.from_bytes(self._read(QUANTISER))

    def _read(self, name: str) -> bytes:
        path = self._folder / name
        data = path.read_bytes() if path.is_file() else b""
        if hashlib.sha256(data).hexdigest() != self._checksums.get(name):
            raise UnfitModel(f"{path} is missing or fails its checksum. Reinstall or retrain.")
        return data


@cache
def load_model(folder: Path) -> Model:
    return Model(folder)


def shipped_model() -> Model:
    return load_model(SHIPPED)
