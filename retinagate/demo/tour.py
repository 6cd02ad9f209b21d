"""What the demo shows, and in which order."""

import math
import shlex
import sysconfig
from collections.abc import Callable, Iterator

import cv2

from retinagate.access.decision import Outcome
from retinagate.demo.box import DEVICE_ID, DemoDoor
from retinagate.demo.broker import HOST
from retinagate.errors import RetinagateError
from retinagate.evaluation.simulation import recapture, sample_eye
from retinagate.mqtt.topics import topic

NAME = "Ada"
SPARE_CAPTURES = 5  # of each eye, to play with

Say = Callable[[str], None]


def enrol(door: DemoDoor, say: Say) -> None:
    say(f"A broker listens on {HOST}:{door.port}, and the real daemon runs as a process of its own.")
    say("There is no camera: every capture is simulated from one public-domain photograph of a retina.")
    say("")
    captures = [door.save("enrol-1", sample_eye()), door.save("enrol-2", recapture(sample_eye(), 1))]
    say(f"$ retinagate enroll {NAME} {' '.join(path.name for path in captures)} --consent")
    say(door.command("enroll", NAME, *captures, "--consent"))
    say("")
    say(f"What a subscriber to {topic(DEVICE_ID, 'decision')} receives:")


def visits(door: DemoDoor) -> Iterator[tuple[str, dict[str, str]]]:
    """What was shown to the door, and its decision. A wrong one ends the demo with an error."""
    eye, stranger = sample_eye(0), sample_eye(1)
    for shown, image, expected in (
        (
            f"{NAME}: a simulated recapture, shifted, tilted and in other light",
            recapture(eye, 2),
            Outcome.GRANTED,
        ),
        (f"{NAME}: another simulated recapture", recapture(eye, 3), Outcome.GRANTED),
        ("A stranger: the mirrored eye", recapture(stranger, 4), Outcome.DENIED),
        ("A bad frame: far out of focus", cv2.GaussianBlur(eye, (0, 0), 14), Outcome.RETRY),
    ):
        decision = door.present(image)
        yield shown, decision
        if decision["outcome"] != expected:
            raise RetinagateError(f"The door should have answered {expected}.")


def keep_running(door: DemoDoor, say: Say) -> Iterator[tuple[str, dict[str, str]]]:
    """Never ends by itself."""
    for number in range(1, SPARE_CAPTURES + 1):
        door.save(f"ada-{number}", recapture(sample_eye(0), 100 + number))
        door.save(f"stranger-{number}", recapture(sample_eye(1), 200 + number))
    say("")
    say("The door stays up until Ctrl-C. In another terminal, try:")
    for line in (
        f"cd {shlex.quote(str(door.folder))}",
        f"export RETINAGATE_CONFIG=$PWD/{door.config.name}",
        f"export PATH={shlex.quote(sysconfig.get_path('scripts'))}:$PATH",
        "cp ada-1.jpg spool/         # granted; the same picture again is a replay",
        "cp stranger-1.jpg spool/    # denied",
        "retinagate enroll Bea stranger-2.jpg stranger-3.jpg --consent",
        f"retinagate users disable {NAME}",
        "retinagate status",
        "retinagate log",
    ):
        say(f"  {line}")
    while True:
        yield "Yours", door.next_decision(math.inf)
