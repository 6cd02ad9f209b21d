"""A run of the matcher over a folder: each pair's score, and an open-set search."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from retinagate.errors import UnusableImage
from retinagate.evaluation.conditions import CLEAN, Condition
from retinagate.evaluation.dataset import CaptureFile, Pair, genuine_pairs, impostor_pairs
from retinagate.evaluation.metrics import Rate
from retinagate.evaluation.workers import Extracted, Workers
from retinagate.recognition.comparison import compare
from retinagate.recognition.gallery import Gallery
from retinagate.recognition.model import SHIPPED, load_model
from retinagate.recognition.picture.images import Array
from retinagate.recognition.template import Template


@dataclass(frozen=True)
class Trial:
    captures: Sequence[CaptureFile]
    templates: Sequence[Extracted]  # of the probes
    genuine_pairs: Sequence[Pair]
    impostor_pairs: Sequence[Pair]
    genuine: Array  # a score to each pair
    impostor: Array

    @property
    def refusals(self) -> dict[Path, UnusableImage]:
        both = zip(self.captures, self.templates, strict=True)
        return {capture.path: one for capture, one in both if isinstance(one, UnusableImage)}


@dataclass(frozen=True)
class Identification:
    enrolled: int
    missed: Rate  # captures of enrolled eyes that were refused or not found
    mistaken: Rate  # captures of enrolled eyes that were taken for another person
    admitted: Rate  # strangers' captures that were taken for someone


def run_trial(
    captures: Sequence[CaptureFile],
    workers: Workers,
    condition: Condition = CLEAN,
    impostors: int | None = None,
    model: Path = SHIPPED,
) -> Trial:
    paths = [capture.path for capture in captures]
    network = load_model(model).networks.vessels
    probes = workers.extract(paths, condition.change, network)
    enrolled = probes if condition.both else workers.extract(paths, None, network)
    genuine, impostor = genuine_pairs(captures), impostor_pairs(captures, impostors)
    found = workers.pairs(partial(_score, model), enrolled, probes, genuine + impostor)
    scores = np.array([-np.inf if score is None else score for score in found])
    return Trial(captures, probes, genuine, impostor, scores[: len(genuine)], scores[len(genuine) :])


def identify_open_set(trial: Trial, model: Path = SHIPPED) -> Identification:
    """Enrols each eye of every other person from its first usable capture, and searches for all the rest."""
    members = set(sorted({capture.person for capture in trial.captures})[::2])
    gallery, enrolled, probes = Gallery(load_model(model)), set(), []
    for capture, stored in zip(trial.captures, trial.templates, strict=True):
        if capture.person in members and capture.eye not in enrolled and isinstance(stored, bytes):
            gallery.add(capture.person, Template.from_bytes(stored))
            enrolled.add(capture.eye)
        else:
            probes.append((capture, stored))
    known, strangers = [], []
    for capture, stored in probes:
        hit = gallery.identify(Template.from_bytes(stored)) if isinstance(stored, bytes) else None
        if capture.person in members:
            known.append(hit and hit.id == capture.person)
        elif isinstance(stored, bytes):
            strangers.append(hit is not None)
    return Identification(
        len(gallery),
        Rate(known.count(None), len(known)),
        Rate(known.count(False), len(known)),
        Rate(sum(strangers), len(strangers)),
    )


def _score(model: Path, a: Template, b: Template) -> float:
    return compare(a, b, load_model(model)).score
