"""What `evaluate` hands over: the figures, the rows of the score file, and the HTML report."""

from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from retinagate.evaluation import metrics, page
from retinagate.evaluation.report_charts import score_section
from retinagate.evaluation.report_pictures import picture_sections
from retinagate.evaluation.trial import Identification, Trial
from retinagate.evaluation.vessel_sets import VesselScore, mean_score
from retinagate.recognition.model import Model
from retinagate.recognition.rates import threshold

ENOUGH_GENUINE, ENOUGH_IMPOSTOR = 20, 300  # pairs, below which no errors say little
FEW_MISSES = 0.03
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
    verdict: list[str]  # sentences
    figures: dict[str, Any]  # by the keys of LABELS
    rows: list[Sequence[object]]  # the score file, headings first
    html: bytes


def labelled(figures: dict[str, Any]) -> dict[str, str]:
    return {LABELS[key]: _in_words(key, value) for key, value in figures.items()}


def _in_words(key: str, value: Any) -> str:
    if key == "eer":  # it stands among percentages
        return f"{100 * value:.3g} %"
    return f"{value:.4f}" if isinstance(value, float) else str(value)


def judge_camera(false_matches: metrics.Rate, misses: metrics.Rate, refusals: metrics.Rate) -> list[str]:
    """A verdict in one sentence, then its grounds and what to do."""
    grounds = (
        f"{false_matches.errors:,} of {false_matches.trials:,} pairs of strangers matched, "
        f"{misses.errors:,} of {misses.trials:,} pairs of one eye were missed, "
        f"and {refusals.errors:,} of {refusals.trials:,} pictures were refused."
    )
    if false_matches.errors:
        advice = "Unless these pairs show one eye filed under two people, keep this camera off the door."
        return ["Strangers matched with this camera.", grounds, advice]
    if misses.value > FEW_MISSES:
        advice = "Look at the refused and missed pictures, then check the focus, the light and the lens."
        return ["This camera would turn too many people away.", grounds, advice]
    if misses.trials < ENOUGH_GENUINE or false_matches.trials < ENOUGH_IMPOSTOR:
        advice = f"A verdict needs {ENOUGH_GENUINE} pairs of one eye and {ENOUGH_IMPOSTOR} of strangers."
        return ["There are too few pictures to judge this camera.", grounds, advice]
    return ["This camera works well on these pictures.", grounds]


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

    verdict = judge_camera(figures["fmr"], figures["fnmr"], figures["failure_to_acquire"])
    html = page.page(
        f"Recognition on {folder.resolve().name}",
        page.section(verdict[0].removesuffix("."), " ".join(verdict[1:])),
        page.section(
            "Figures",
            f"Model {model.version}; a pair matches from a score of {threshold():.0f}. Rates are counted. "
            '"At most" is a 95 % bound that takes pairs for independent, though they share pictures. '
            "The search enrols every other person from one capture an eye.",
            page.table(("Measure", "Result"), labelled(figures).items()),
        ),
        score_section(trial),
        *picture_sections(trial, names, model),
    )
    return Evaluation(verdict, figures, rows, html)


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
    return Evaluation([], figures, [("image", *mean), *rows], html)
