"""The pictures of an evaluation's report: what was refused, what was missed, and the closest calls."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from retinagate.errors import UnusableImage
from retinagate.evaluation import page
from retinagate.evaluation.dataset import Pair
from retinagate.evaluation.pictures import overlay_picture, png, small_picture
from retinagate.evaluation.trial import Trial
from retinagate.recognition.comparison import best_overlay
from retinagate.recognition.model import Model
from retinagate.recognition.picture.images import Array, read_image
from retinagate.recognition.rates import threshold
from retinagate.recognition.template import Template
from retinagate.recognition.vessels.vessel_map import SIDE

MOST_ERRORS, CLOSEST = 40, 3  # shown in a section
COLOURS = "The first eye's vessels are magenta, the second's green, and both white."


def picture_sections(trial: Trial, names: Sequence[str], model: Model) -> Iterator[str]:
    def shown(pairs: Sequence[Pair], places: Array) -> list[str]:
        return [_pair_figure(trial, names, pairs[at], model) for at in places]

    refused = [(at, one) for at, one in enumerate(trial.templates) if isinstance(one, UnusableImage)]
    rest = [(names[at], refusal.reason) for at, refusal in refused[MOST_ERRORS:]]
    yield page.section(
        "Refused pictures",
        f"{_count(len(refused))} The pictures in this report are biometric data: keep it as private as them.",
        *(
            page.figure(png(_photograph(trial.captures[at].path)), f"{names[at]}\n{refusal.reason}")
            for at, refusal in refused[:MOST_ERRORS]
        ),
        page.table(("Also refused", "Reason"), rest) if rest else "",
    )
    genuine, impostor = (_ranked(scores) for scores in (trial.genuine, -trial.impostor))
    missed = int(np.sum(trial.genuine[genuine] < threshold()))
    matched = int(np.sum(trial.impostor[impostor] >= threshold()))
    yield page.section(
        "Missed pairs",
        f"{_count(missed)} Pairs with a refused picture are not repeated here.",
        *shown(trial.genuine_pairs, genuine[: min(missed, MOST_ERRORS)]),
    )
    yield page.section(
        "Strangers who matched",
        f"{_count(matched)} {'A pair that is white throughout is one eye under two names.' * bool(matched)}",
        *shown(trial.impostor_pairs, impostor[: min(matched, MOST_ERRORS)]),
    )
    yield page.section(
        "Closest correct decisions",
        f"The weakest matches of one eye, then the strongest strangers. {COLOURS}",
        *shown(trial.genuine_pairs, genuine[missed : missed + CLOSEST]),
        *shown(trial.impostor_pairs, impostor[matched : matched + CLOSEST]),
    )


def _ranked(scores: Array) -> Array:
    """The places of the pairs that were compared, the lowest score first."""
    order = np.argsort(scores)
    return np.asarray(order[np.isfinite(scores[order])])


def _count(errors: int) -> str:
    if errors > MOST_ERRORS:
        return f"There are {errors:,}, of which {MOST_ERRORS} are shown."
    return {0: "There are none.", 1: "There is one."}.get(errors, f"There are {errors}.")


def _photograph(path: Path) -> Array:
    """In a black square, which stays empty for a file that cannot be read."""
    square = np.zeros((SIDE, SIDE, 3), np.uint8)
    with suppress(UnusableImage):
        small = np.atleast_3d(small_picture(read_image(path)))
        square[: small.shape[0], : small.shape[1]] = small
    return square


def _pair_figure(trial: Trial, names: Sequence[str], pair: Pair, model: Model) -> str:
    a, b = (Template.from_bytes(stored) for at in pair if isinstance(stored := trial.templates[at], bytes))
    result, overlay = best_overlay(a, b, model)
    panels = [_photograph(trial.captures[at].path) for at in pair] + (
        [overlay_picture(overlay)] if overlay else []
    )
    score = f"Score {result.score:.1f}" if overlay else "Could not be aligned"
    return page.figure(png(np.hstack(panels)), f"{score}\n{names[pair[0]]}\n{names[pair[1]]}")
