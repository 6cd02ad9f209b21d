"""Error rates, as functions of genuine and impostor scores. A refused picture scores minus infinity."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import beta

from retinagate.recognition.picture.images import Array


@dataclass(frozen=True)
class Rate:
    errors: int
    trials: int

    @property
    def value(self) -> float:
        return self.errors / self.trials if self.trials else 0.0

    @property
    def upper_bound(self) -> float:
        """One-sided, at 95 % confidence (Clopper-Pearson), were the trials independent."""
        if self.errors == self.trials:
            return 1.0
        return float(beta.ppf(0.95, self.errors + 1, self.trials - self.errors))

    def __str__(self) -> str:
        if not self.trials:
            return "not measured"
        share, bound = 100 * self.value, 100 * self.upper_bound
        return f"{self.errors:,} of {self.trials:,} ({share:.3g} %, at most {bound:.3g} %)"


def false_matches(impostor: Array, threshold: float) -> Rate:
    """Of the pairs that were compared: a refusal must not make this rate look better."""
    return Rate(int(np.sum(impostor >= threshold)), int(np.isfinite(impostor).sum()))


def misses(genuine: Array, threshold: float) -> Rate:
    return Rate(int(np.sum(genuine < threshold)), len(genuine))


def trade_off(genuine: Array, impostor: Array) -> tuple[Array, Array]:
    """The false-match and miss rates at each score that occurs, from the loosest to the strictest."""
    impostor = np.sort(impostor[np.isfinite(impostor)])
    thresholds = np.append(np.union1d(genuine[np.isfinite(genuine)], impostor), np.inf)
    false_match = 1 - np.searchsorted(impostor, thresholds) / max(1, len(impostor))
    return false_match, np.searchsorted(np.sort(genuine), thresholds) / max(1, len(genuine))


def equal_error_rate(genuine: Array, impostor: Array) -> float:
    false_match, miss = trade_off(genuine, impostor)
    at = np.argmin(abs(false_match - miss))
    return float(false_match[at] + miss[at]) / 2
