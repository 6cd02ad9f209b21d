"""A model folder: the two networks, and step 7, the LDA, whose score stands for a false-match rate."""

import hashlib
import json
import math
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from retinagate.errors import UnfitModel
from retinagate.recognition.matching.features import FEATURES
from retinagate.recognition.network import Network
from retinagate.recognition.picture.images import Array
from retinagate.recognition.search.quantiser import Quantiser

EXTRACTOR = 2  # raise it with any change to what a feature measures
SHIPPED = Path(__file__).parents[1] / "models"
MANIFEST, LDA, QUANTISER = "manifest.json", "lda.onnx", "quantiser.npz"
VESSEL_NETWORK, PAIR_CHECK = "vessels.onnx", "pair_check.onnx"


@dataclass(frozen=True)
class Networks:
    vessels: Network
    pair_check: Network

    @classmethod
    def read(cls, folder: Path) -> "Networks":
        """Fresh from training, with no manifest yet."""
        return cls(*(Network((folder / name).read_bytes()) for name in (VESSEL_NETWORK, PAIR_CHECK)))


def lda_margins(lda: Network, features: Array) -> Array:
    """One to each row of features."""
    _, by_class = lda.run(features)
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
        if trained_for != (EXTRACTOR, tuple(FEATURES)):
            raise UnfitModel(
                f"The model in {folder} was trained for another extractor. Reinstall or retrain."
            )
        self.networks = Networks(Network(self._read(VESSEL_NETWORK)), Network(self._read(PAIR_CHECK)))
        self._lda = Network(self._read(LDA))

    def score(self, features: Array) -> float:
        return float(self._tail.score(lda_margins(self._lda, features[None]))[0])

    def points(self, features: Array) -> Array:
        """What each feature adds to the score of a pair whose features are all 0."""
        alone = self._tail.score(lda_margins(self._lda, np.diag(features)))
        return np.asarray(alone - self.score(np.zeros_like(features)))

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
