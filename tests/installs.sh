#!/usr/bin/env bash
# Installs the committed project as a wheel and from a git URL, and runs each outside the checkout.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

python3 -m venv venv
pip=(venv/bin/pip --quiet)
"${pip[@]}" wheel --no-deps --wheel-dir dist "$checkout"
for source in "$(echo dist/*.whl)[demo]" "retinagate[demo] @ git+file://localhost$checkout"; do
    "${pip[@]}" install --constraint "$checkout/deploy/constraints.txt" "$source"
    venv/bin/python - <<'PYTHON'
import cv2
from retinagate.evaluation.simulation import recapture, sample_eye
for seed in 1, 2:
    cv2.imwrite(f"{seed}.png", recapture(sample_eye(), seed)[..., ::-1])
PYTHON
    venv/bin/retinagate compare 1.png 2.png | grep '^Match'
    venv/bin/retinagate demo | grep granted
    "${pip[@]}" uninstall --yes retinagate
done
