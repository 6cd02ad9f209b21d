"""What `evaluate` hands over: the figures, the rows of the score file, and the HTML report."""

import io
from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from retinagate.evaluation import metrics, page
from retinagate.evaluation.dataset import Pair
from retinagate.evaluation.pictures import overlay_picture, png
from retinagate.evaluation.trial import Identification, Trial
from retinagate.evaluation.vessel_sets import VesselScore, mean_score
from retinagate.recognition.comparison import best_overlay
from retinagate.recognition.model import Model
from retinagate.recognition.picture.images import Array
from retinagate.recognition.rates import threshold
from retinagate.recognition.template import Template
from retinagate.recognition.vessels.vessel_map import SIDE

WORST = 10
GALLERIES = (1_000, 100_000)
LABELS = {
    "images": "Images",
    "failure_to_acquire": "Refused images (failure to acquire)",
    "fmr": "False matches (FMR)",
    "fnmr": "Misses, refusals included (FNMR)",
    **{f"fnmr_{size}": f"Misses at the threshold for {size:,} templates" for size in GALLERIES},
    "eer": "Equal error rate (EER)",
    "enrolled": "Open-set search: eyes enrolled",
    "missed": "Open-set search: known eyes missed",
    "mistaken": "Open-set search: known eyes taken for another",
    "admitted": "Open-set search: strangers admitted",
    "accuracy": "Accuracy",
    "true_positive_rate": "True-positive rate",
    "false_positive_rate": "False-positive rate",
    "f1": "F1",
    "whole_image_accuracy": "Accuracy over the whole image",
}


@dataclass(frozen=True)
class Evaluation:
    figures: dict[str, Any]  # by the keys of LABELS
    rows: list[Sequence[object]]  # the score file, headings first
    html: bytes


def labelled(figures: dict[str, Any]) -> dict[str, str]:
    return {LABELS[key]: _in_words(key, value) for key, value in figures.items()}


def _in_words(key: str, value: Any) -> str:
    if key == "eer":  # it stands among percentages
        return f"{100 * value:.3g} %"
    return f"{value:.4f}" if isinstance(value, float) else str(value)


def identity_report(folder: Path, trial: Trial, search: Identification, model: Model) -> Evaluation:
    names = [str(capture.path.relative_to(folder)) for capture in trial.captures]
    figures = {
        "images": len(names),
        "failure_to_acquire": metrics.Rate(len(trial.refusals), len(names)),
        "fmr": metrics.false_matches(trial.impostor, threshold()),
        "fnmr": metrics.misses(trial.genuine, threshold()),
        **{f"fnmr_{size}": metrics.misses(trial.genuine, threshold(templates=size)) for size in GALLERIES},
        "eer": metrics.equal_error_rate(trial.genuine, trial.impostor),
        **vars(search),
    }
    kinds = (
        ("genuine", trial.genuine_pairs, trial.genuine),
        ("impostor", trial.impostor_pairs, trial.impostor),
    )
    rows: list[Sequence[object]] = [("first", "second", "kind", "score")]
    for kind, pairs, scores in kinds:
        rows += [
            (names[a], names[b], kind, round(score, 3))
            for (a, b), score in zip(pairs, scores.tolist(), strict=True)
        ]

    def worst(pairs: Sequence[Pair], scores: Array, order: Array) -> str:
        chosen = [pairs[at] for at in order[np.isfinite(scores[order])][:WORST]]
        return "".join(_pair_figure(trial, names, pair, model) for pair in chosen)

    refused = [(path.relative_to(folder), refusal.reason) for path, refusal in trial.refusals.items()]
    html = page.page(
        f"Recognition on {folder.resolve().name}",
        page.section(
            "Figures",
            f"Model {model.version}; a pair matches from a score of {threshold():.0f}. Rates are counted. "
            '"At most" is a 95 % bound that takes pairs for independent, though they share pictures. '
            "The search enrols every other person from one capture an eye.",
            page.table(("Measure", "Result"), labelled(figures).items()),
        ),
        page.section(
            "Scores",
            "Refusals count as misses in the DET curve. With no errors, the curve lies on its axes.",
            _histograms(trial),
            _det(trial),
        ),
        page.section(
            "Weakest genuine pairs",
            "The first eye's vessels are magenta, the second's green, and both white. "
            "These pictures are biometric data: keep this report as private as the images.",
            worst(trial.genuine_pairs, trial.genuine, np.argsort(trial.genuine)),
        ),
        page.section(
            "Strongest impostor pairs",
            "A pair that is white throughout is one eye filed under two people.",
            worst(trial.impostor_pairs, trial.impostor, np.argsort(-trial.impostor)),
        ),
        page.section(
            "Refused images", *(("", page.table(("Image", "Reason"), refused)) if refused else ("None.",))
        ),
    )
    return Evaluation(figures, rows, html)


def vessel_report(folder: Path, scores: dict[Path, VesselScore]) -> Evaluation:
    mean = asdict(mean_score(list(scores.values())))
    figures = {"images": len(scores), **mean}
    rows = [(path.name, *np.round(astuple(score), 4).tolist()) for path, score in scores.items()]
    html = page.page(
        f"Vessels of {folder.resolve().name}",
        page.section(
            "Figures",
            "Means over the images, inside the masks where the set has them.",
            page.table(("Measure", "Result"), labelled(figures).items()),
        ),
        page.section("Each image", "", page.table(("Image", *labelled(mean)), rows)),
    )
    return Evaluation(figures, [("image", *mean), *rows], html)


def _pair_figure(trial: Trial, names: list[str], pair: Pair, model: Model) -> str:
    a, b = (Template.from_bytes(stored) for at in pair if isinstance(stored := trial.templates[at], bytes))
    result, overlay = best_overlay(a, b, model)
    picture = overlay_picture(overlay) if overlay else np.zeros((SIDE, SIDE), np.uint8)
    return page.figure(png(picture), f"Score {result.score:.1f}\n{names[pair[0]]}\n{names[pair[1]]}")


def _histograms(trial: Trial) -> str:
    axes = Figure((4.9, 3.6), layout="constrained").subplots()
    genuine, impostor = (scores[np.isfinite(scores)] for scores in (trial.genuine, trial.impostor))
    bins = np.histogram_bin_edges(np.concatenate([genuine, impostor, [0, threshold()]]), 60).tolist()
    axes.hist(impostor, bins, label="impostor", color="tab:red", alpha=0.7)
    axes.hist(genuine, bins, label="genuine", color="tab:blue", alpha=0.7)
    axes.axvline(threshold(), color="black", linestyle="--", label="threshold")
    axes.set(xlabel="score", ylabel="pairs", ylim=(0.5, None))
    axes.set_yscale("symlog", linthresh=1)
    axes.legend()
    return _chart(axes.figure, "Score histograms")


def _det(trial: Trial) -> str:
    axes = Figure((4.9, 3.6), layout="constrained").subplots()
    axes.step(*metrics.trade_off(trial.genuine, trial.impostor), where="post", linewidth=2, clip_on=False)
    # Linear below one error, so that a rate of zero has a place.
    axes.set_xscale("symlog", linthresh=10.0 ** -len(str(len(trial.impostor))))
    axes.set_yscale("symlog", linthresh=10.0 ** -len(str(len(trial.genuine))))
    axes.set(xlabel="false-match rate", ylabel="miss rate", xlim=(0, 1), ylim=(0, 1))
    axes.grid(alpha=0.3)
    return _chart(axes.figure, "DET curve")


def _chart(figure: Any, caption: str) -> str:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=100)
    return page.figure(file.getvalue(), caption)
