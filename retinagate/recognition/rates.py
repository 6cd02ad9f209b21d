"""False-accept rates: what an operator may ask for, and what that asks of each single comparison."""

import math

DEFAULT_FALSE_ACCEPT_RATE = 1e-4  # for a whole attempt; also the loosest that NIST SP 800-63B allows
STRICTEST_FALSE_ACCEPT_RATE = 1e-9
LOOSEST_COMPARISON = 1e-6


def check_false_accept_rate(rate: float) -> float:
    if not STRICTEST_FALSE_ACCEPT_RATE <= rate <= DEFAULT_FALSE_ACCEPT_RATE:
        raise ValueError(
            f"false_accept_rate is the chance that a stranger gets in; it must lie between "
            f"{STRICTEST_FALSE_ACCEPT_RATE:g} and {DEFAULT_FALSE_ACCEPT_RATE:g}, not at {rate:g}"
        )
    return rate


def threshold(
    false_accept_rate: float = DEFAULT_FALSE_ACCEPT_RATE, templates: int = 1, frames: int = 1
) -> float:
    """The least score that matches. Each frame against each template is one more chance for a stranger."""
    chances = max(1, templates) * max(1, frames)
    return -math.log10(min(check_false_accept_rate(false_accept_rate) / chances, LOOSEST_COMPARISON))
