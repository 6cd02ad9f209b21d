"""An ONNX graph, run by onnxruntime on one thread."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import onnxruntime

from retinagate.recognition.picture.images import Array


@dataclass(frozen=True)
class Network:
    """Holds only the graph's bytes, so that it can be sent to another process."""

    onnx: bytes = field(repr=False)

    def run(self, batch: Array) -> list[Array]:
        session = _session(self.onnx)
        return list(session.run(None, {session.get_inputs()[0].name: np.asarray(batch, np.float32)}))

    @property
    def metadata(self) -> dict[str, str]:
        return dict(_session(self.onnx).get_modelmeta().custom_metadata_map)


@lru_cache(maxsize=8)
def _session(onnx: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(onnx, options, ["CPUExecutionProvider"])
