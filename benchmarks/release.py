"""Templates as version 0.1 stored them, made by that version's own code from the repository's history."""

import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

from retinagate.errors import UnusableImage

RELEASE = "401ed1d"
EXTRACT = """
import pickle, sys, retinagate
stored = []
for path in sys.argv[1:]:
    try:
        stored.append(retinagate.extract(path).to_bytes())
    except retinagate.UnusableImage:
        stored.append(None)
pickle.dump(stored, sys.stdout.buffer)
"""


def released_templates(paths):
    with tempfile.TemporaryDirectory() as folder:
        export = ["git", "archive", RELEASE, "retinagate", "models"]
        archive = subprocess.check_output(export, cwd=Path(__file__).parents[1])
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        command = [sys.executable, "-c", EXTRACT, *(path.resolve() for path in paths)]
        output = subprocess.check_output(command, cwd=folder, env=os.environ | {"OMP_NUM_THREADS": "1"})
    return [stored or UnusableImage("The release refused it.") for stored in pickle.loads(output)]
