"""What the demo shows, and in which order."""

import shlex
import sysconfig
import time
from collections.abc import Callable, Iterator

from retinagate.access.decision import Outcome
from retinagate.demo.box import DEVICE_ID, OPERATOR, PATIENCE, DemoDoor
from retinagate.demo.broker import HOST
from retinagate.demo.visitors import Visitors
from retinagate.errors import RetinagateError, UnusableImage
from retinagate.evaluation.simulation import recapture, sample_eye
from retinagate.evaluation.video import retina_of
from retinagate.evaluation.visits import Manner, Visit
from retinagate.mqtt.topics import topic

NAME = "Ada"
SPARE_CAPTURES = 5  # of each eye, to play with
STAYS = 3600  # s; everyone waits for their answer

# What is shown, the sample eye, its manner, every how many frames the emitter lights, and the answer.
VISITS = (
    (f"{NAME} lines up, from a crescent of light", 0, Manner(STAYS, 1.2, 0.6), 1, Outcome.GRANTED),
    (f"{NAME} again, lit in every third frame only", 0, Manner(STAYS), 3, Outcome.GRANTED),
    ("A stranger: the mirrored eye", 1, Manner(STAYS), 1, Outcome.DENIED),
    ("An eye that stays far out of focus", 0, Manner(STAYS, blurred=(0, STAYS)), 1, Outcome.RETRY),
)

Say = Callable[[str], None]


def enrol(door: DemoDoor, say: Say) -> None:
    say(f"A broker listens on {HOST}:{door.port}, and the real daemon runs as a process of its own.")
    say("Its camera is simulated: all the video is made from one public-domain photograph of a retina.")
    say("")
    captures = [door.save("enrol-1", sample_eye()), door.save("enrol-2", recapture(sample_eye(), 1))]
    say(f"$ retinagate enroll {NAME} {' '.join(path.name for path in captures)} --consent")
    say(door.command("enroll", NAME, *captures, "--consent"))
    say("")
    say(
        f"What the door tells each visitor, and what a subscriber to {topic(DEVICE_ID, 'decision')} receives:"
    )


def visits(door: DemoDoor, say: Say) -> Iterator[tuple[str, dict[str, str]]]:
    """What was shown to the door, and its decision. A wrong one ends the demo with an error."""
    for seed, (shown, eye, manner, strobe, expected) in enumerate(VISITS):
        say("")
        while not door.camera.is_free:
            time.sleep(0.05)
        door.camera.show(Visit(retina_of(sample_eye(eye)), seed, manner), strobe=strobe)
        decision = _guided_to_a_decision(door, say)
        door.camera.show(None)
        yield shown, decision
        if decision["outcome"] != expected:
            raise RetinagateError(f"The door should have answered {expected}.")


def _guided_to_a_decision(door: DemoDoor, say: Say) -> dict[str, str]:
    deadline, said = time.monotonic() + PATIENCE, ""
    while time.monotonic() < deadline:
        while not door.notices.empty():
            notice = door.notices.get()
            if "hint" in notice and "reason" not in notice and notice["message"] != said:
                say(f'  "{(said := notice["message"])}"')
        for decision in door.decisions():
            return decision
    raise RetinagateError(f"No decision came within {PATIENCE:.0f} s.")


def keep_running(door: DemoDoor, say: Say) -> Iterator[tuple[str, dict[str, str]]]:
    """Never ends by itself."""
    visitors = Visitors(door)
    for number in range(1, SPARE_CAPTURES + 1):
        door.save(f"ada-{number}", recapture(sample_eye(0), 100 + number))
        door.save(f"stranger-{number}", recapture(sample_eye(1), 200 + number))
    url, passphrase = door.start_console()
    say("")
    say(f"The console is at {url} and the door's screen at {url}screen")
    say(f"Sign in as {OPERATOR} with the passphrase {passphrase} (made for this run only).")
    say("Under Enrol, a simulated volunteer steps up to the camera, and afterwards tries the door.")
    say("")
    say("The door and its camera stay up until Ctrl-C. In another terminal, try:")
    for line in (
        f"cd {shlex.quote(str(door.folder))}",
        f"export RETINAGATE_CONFIG=$PWD/{door.config.name}",
        f"export PATH={shlex.quote(sysconfig.get_path('scripts'))}:$PATH",
        "cp ada-1.jpg spool/         # that eye comes to the camera, and is granted",
        "cp stranger-1.jpg spool/    # denied",
        "retinagate enroll Bea stranger-2.jpg stranger-3.jpg --consent",
        "retinagate enroll Cy --consent    # a volunteer steps up, and then tries the door",
        f"retinagate users disable {NAME}",
        "retinagate status",
        "retinagate log",
    ):
        say(f"  {line}")
    while True:
        try:
            visitors.step()
        except UnusableImage as refusal:
            say(refusal.reason)
        for decision in door.decisions():
            say("")
            yield "Yours", decision
