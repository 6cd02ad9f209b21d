"""Arrays in, values out: a module to each step of the recognition."""

import os

# onnxruntime reports its use to its maker unless this is set before it loads. A door tells nobody.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
