#!/bin/sh
# Fails unless every runtime dependency, at its pinned version, has a wheel for 64-bit ARM on Debian 12
# (Python 3.11) and Debian 13 (Python 3.13). Needs uv, and reaches the package index.
set -eu
cd "$(dirname "$0")/.."
for python in 3.11 3.13; do
    wheels=$("${UV:-uv}" pip compile pyproject.toml --extra console --extra dicom --extra panel --quiet --no-header --no-annotate --only-binary :all: \
        --constraints deploy/constraints.txt --python-version "$python" --python-platform aarch64-manylinux_2_36)
    echo "Python $python on aarch64: wheels for all $(echo "$wheels" | wc -l) packages"
done
