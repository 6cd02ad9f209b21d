"""The gaze challenge's rule on simulated movements, without pictures: python -m benchmarks.challenge"""

import argparse
from random import Random

from retinagate.access import challenge
from retinagate.evaluation.eye_movements import Gaze, Hand
from retinagate.evaluation.visits import LIGHTS

TRACKING_ERROR = 0.002  # widths of the field
DELAY = 0.02, 0.07  # s, the range of the lines' and the camera's delay together


def film(place_at, fps, random, is_hidden=lambda now: False):
    delay, start = random.uniform(*DELAY), place_at(0)
    times = (number / fps for number in range(1, int(challenge.DURATION * fps) + 2))
    return [challenge.Glimpse(0, 0)] + [
        challenge.Glimpse(now, place_at(now - delay) - start + _error(random))
        for now in times
        if not is_hidden(now)
    ]


def _error(random):
    return complex(random.gauss(0, TRACKING_ERROR), random.gauss(0, TRACKING_ERROR))


def eye(cues, lights, fps, random):
    gaze = Gaze(random, LIGHTS[cues[0].light])
    for cue in cues[1:]:
        gaze.look_at(LIGHTS[cue.light], cue.time)
    return film(gaze.at, fps, random, gaze.is_blinking)


def recording(cues, lights, fps, random):
    """Of a visit that passed, played from the very moment at which the lights begin."""
    while True:
        earlier = challenge.draw_cues(lights, 0, 0, random)
        if challenge.followed(earlier, track := eye(earlier, lights, fps, random)):
            return track


def still(cues, lights, fps, random):
    return film(lambda now: 0j, fps, random)


def waved(cues, lights, fps, random):
    places = [complex(random.uniform(-0.07, 0.07), random.uniform(-0.07, 0.07)) for _ in range(12)]
    return film(Hand.through(places, random).at, fps, random)


def to_and_fro(cues, lights, fps, random):
    return film(Hand.through(LIGHTS[:lights] * 6, random).at, fps, random)


def watching(cues, lights, fps, random):
    return film(Hand.following([(cue.time, LIGHTS[cue.light]) for cue in cues], random).at, fps, random)


SHOWN = {
    "an eye": eye,
    "a still picture": still,
    "waved about": waved,
    "moved to and fro": to_and_fro,
    "moved after the lights": watching,
    "a recording": recording,
}


def pass_rate(shown, lights, fps, tries, seed=0):
    random = Random(seed)
    drawn = (challenge.draw_cues(lights, 0, 0, random) for _ in range(tries))
    return sum(challenge.followed(cues, shown(cues, lights, fps, random)) for cues in drawn) / tries


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tries", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print("lights", "fps", *SHOWN, sep=" | ")
    for lights, fps in (2, 10), (2, 15), (2, 30), (3, 15), (4, 15):
        rates = (pass_rate(shown, lights, fps, options.tries, options.seed) for shown in SHOWN.values())
        print(lights, fps, *(f"{rate:.2%}" for rate in rates), sep=" | ", flush=True)


if __name__ == "__main__":
    main()
