"""Simulated cameras, each visited twice by a few people. The pair check and the LDA learn from them."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from retinagate.errors import UnusableImage
from retinagate.evaluation.dataset import CaptureFile
from retinagate.recognition.comparison import overlays
from retinagate.recognition.extraction import trace_vessels
from retinagate.recognition.matching.overlay import Overlay
from retinagate.recognition.network import Network
from retinagate.recognition.picture.filters import blur, disc, shrink
from retinagate.recognition.picture.images import Array
from retinagate.recognition.template import Template
from retinagate.recognition.vessels import vessel_map
from retinagate.training.augmentation import SIDE, cloud, load_fundus, posed, record, shade
from retinagate.training.classical import classical_map
from retinagate.training.foreign_dirt import foreign_dirt
from retinagate.training.random_dirt import RandomDirt, fibrous_dirt, log_uniform, random_dirt

VISITORS, FIRST_VISITORS = 7, 2
# Shares of the cameras.
DIRTY, DRIFTING, CLEAN_AT_ENROLMENT, FAINT, NARROW, CLASSICAL = 0.8, 0.4, 0.06, 0.4, 0.1, 0.15
SAME_CAPTURE = 0.35  # share of the visitors whose two pictures come from one capture, as in one stay
SHADED, POOR_PROBES = 0.06, 0.2  # shares of the pictures, and of the probes
TRULY_ALIGNED = 0.08  # correlation of two pictures as they are without the dirt

Eyes = Sequence[Sequence[CaptureFile]]


@dataclass(frozen=True)
class SimulatedCamera:
    turn: Array  # 2 x 2: a quarter turn, a mirror, and the magnification
    contrast: float  # that its visitors' vessels have left
    dirt: RandomDirt | None
    drift: float  # share of the frame by which the dirt moves between pictures
    clean_at_enrolment: bool
    classical: bool  # its enrolments are templates of version 0.1
    poor_probes: float = POOR_PROBES  # share of the probes that are like a grey video camera's


@dataclass(frozen=True)
class SimulatedCapture:
    template: Template
    truth: Array  # the detail of the picture without dirt, in the pixels of the map


@dataclass(frozen=True)
class TrainingPair:
    enrolled: Template
    probe: Template
    genuine: bool
    overlays: list[Overlay]  # of a genuine pair, only one that lies on the eye and not on the dirt


def choose_visitors(eyes: Eyes, count: int, seed: int, each: int = VISITORS) -> list[Eyes]:
    """For each of `count` cameras, eyes of different people from one set. Small sets come more often."""
    rng = np.random.default_rng(seed)
    sets = [list(group) for _, group in itertools.groupby(eyes, lambda eye: eye[0].set)]
    weights = np.sqrt([len(one) for one in sets])
    drawn = (sets[at] for at in rng.choice(len(sets), count, p=weights / weights.sum()))
    chosen = ([one[at] for at in rng.integers(len(one), size=each)] for one in drawn)
    return [list({eye[0].person: eye for eye in visitors}.values()) for visitors in chosen]


def random_camera(rng: Generator, narrow: float = NARROW) -> SimulatedCamera:
    zoom = rng.uniform(1.4, 2.1) if rng.random() < narrow else 1  # from 1.4 on, the retina fills the frame
    turn = cv2.getRotationMatrix2D((0, 0), 90 * int(rng.integers(4)), zoom)[:, :2]
    return SimulatedCamera(
        turn=turn * [rng.choice([-1, 1]), 1],
        contrast=log_uniform(rng, 0.15, 0.9) if rng.random() < FAINT else 1,
        dirt=random_dirt(rng) if rng.random() < DIRTY else None,
        drift=log_uniform(rng, 0.005, 0.15) * (rng.random() < DRIFTING),
        clean_at_enrolment=rng.random() < CLEAN_AT_ENROLMENT,
        classical=rng.random() < CLASSICAL,
    )


def made_fibrous(camera: SimulatedCamera, rng: Generator) -> SimulatedCamera:
    """The worst case: dirt like vessels, in front of eyes that show few of their own."""
    return replace(camera, dirt=fibrous_dirt(rng), contrast=log_uniform(rng, 0.08, 0.5))


def made_foreign(camera: SimulatedCamera, rng: Generator) -> SimulatedCamera:
    return replace(camera, dirt=foreign_dirt(rng), contrast=log_uniform(rng, 0.1, 0.8))


def made_clean(camera: SimulatedCamera, rng: Generator) -> SimulatedCamera:
    """Nothing excuses a miss here, though the enrolment is often an old one and the probe a poor one."""
    return replace(camera, dirt=None, contrast=1, classical=rng.random() < 0.4, poor_probes=0.5)


def ghost_of(path: Path, rng: Generator) -> RandomDirt:
    """Another eye's vessels as dirt. Nothing looks more like vessels, so only the lines between tell."""
    fundus = load_fundus(path)
    green = blur(fundus.green.astype(np.float32), 0.8) + 5
    darkness = (1 - green / cv2.morphologyEx(green, cv2.MORPH_CLOSE, disc(13))) * fundus.field
    return RandomDirt(
        np.rot90(darkness, int(rng.integers(4))) * np.float32(rng.uniform(0.5, 1.5)), darkness * 0
    )


def pairs_at(camera: SimulatedCamera, visitors: Eyes, network: Network, rng: Generator) -> list[TrainingPair]:
    """Most dirt leaves no trace in the maps. Only a camera at which strangers align gets all its visitors."""
    pairs = list(every_pair(camera, visitors[:FIRST_VISITORS], network, rng))
    if any(pair.overlays and not pair.genuine for pair in pairs):
        pairs += every_pair(camera, visitors[FIRST_VISITORS:], network, rng)
    return pairs


def every_pair(
    camera: SimulatedCamera, visitors: Eyes, network: Network, rng: Generator
) -> Iterator[TrainingPair]:
    """Each visitor's enrolment with each visitor's probe, less the pictures that were refused."""
    enrolments, probes = [], []
    for eye in visitors:
        first, second = (eye[at].path for at in np.resize(rng.permutation(len(eye)), 2).tolist())
        second = first if rng.random() < SAME_CAPTURE else second
        enrolments.append(_capture(camera, first, network, rng, enrolling=True))
        probes.append(_capture(camera, second, network, rng, enrolling=False))
    for (one, a), (other, b) in itertools.product(enumerate(enrolments), enumerate(probes)):
        if a and b:
            found = overlays(a.template, b.template)
            if one == other:
                found = itertools.islice(filter(partial(_truly_aligned, a, b), found), 1)
            yield TrainingPair(a.template, b.template, one == other, list(found))


def _capture(
    camera: SimulatedCamera, path: Path, network: Network, rng: Generator, enrolling: bool
) -> SimulatedCapture | None:
    fundus, unrest = load_fundus(path), log_uniform(rng, 0.002, 0.08)
    tilt = cv2.getRotationMatrix2D((0, 0), rng.normal(0, 100 * unrest), 1 + unrest)[:, :2]
    pose = np.column_stack([camera.turn @ tilt, rng.normal(0, unrest, 2)])
    field = posed(fundus.field, pose, SIDE)
    poor = not enrolling and rng.random() < camera.poor_probes
    clean = picture = posed(fundus.grey(rng, 0.9) if poor else fundus.grey(rng), pose, SIDE) * field
    contrast = camera.contrast ** rng.uniform(0.7, 1.3)
    sigma, noise = (
        log_uniform(rng, 0.4, 2.2) * (rng.random() < 0.35),
        log_uniform(rng, 0.4, 3) * (rng.random() < 0.5),
    )
    if poor:
        contrast, sigma, noise = contrast * rng.uniform(0.4, 0.9), rng.uniform(1, 2), rng.uniform(1.5, 4)
    picture = cloud(picture, field, contrast, sigma) * field
    if rng.random() < SHADED:
        picture, _ = shade(picture, field, rng)
    if camera.dirt and not (enrolling and camera.clean_at_enrolment):
        x, y, spin = rng.uniform(-camera.drift, camera.drift, 3)
        picture = camera.dirt.over(picture, complex(x, y), 30 * spin)
    frame = record(picture, rng, noise)
    try:
        steps = trace_vessels(frame, network)
        template = steps.template()
    except UnusableImage:
        return None
    if enrolling and camera.classical:
        template = Template.of(classical_map(steps.view), template.clarity, template.placement)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    small = shrink(
        cv2.warpAffine(clean, steps.view.to_frame, steps.view.field.shape, flags=flags), vessel_map.SIDE
    )
    detail = blur(small, 0.7) - blur(small, 2)
    return SimulatedCapture(template, detail / (blur(abs(detail), 4) + 0.05))


def _truly_aligned(a: SimulatedCapture, b: SimulatedCapture, overlay: Overlay) -> bool:
    inside = cv2.erode(overlay.overlap, disc(11)) > 0
    one, other = a.truth[inside], overlay.lay(b.truth)[inside]
    return bool(one @ other > TRULY_ALIGNED * np.linalg.norm(one) * np.linalg.norm(other))
