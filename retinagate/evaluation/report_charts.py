"""The charts of an evaluation's report."""

import io
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from retinagate.evaluation import metrics, page
from retinagate.evaluation.trial import Trial
from retinagate.recognition.rates import threshold


def score_section(trial: Trial) -> str:
    """A DET curve has something to show only where genuine and impostor scores overlap."""
    genuine, impostor = (scores[np.isfinite(scores)] for scores in (trial.genuine, trial.impostor))
    if not (len(genuine) and len(impostor)):
        return page.section(
            "Scores", "Charts need pairs of one eye and pairs of strangers that were compared."
        )
    note = (
        f"The weakest pair of one eye scores {genuine.min():.1f}, and the strongest pair of strangers "
        f"{impostor.max():.1f}. Pairs that cannot be aligned all get the lowest score."
    )
    if genuine.min() > impostor.max():
        return page.section("Scores", f"{note} The two kinds do not overlap.", _histograms(trial))
    return page.section(
        "Scores", f"{note} The DET curve counts refusals as misses.", _histograms(trial), _det(trial)
    )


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
