"""Prepares the libraries for a process that handles frame after frame."""

import cv2
from threadpoolctl import threadpool_limits

from retinagate.recognition.model import shipped_model


def use_one_thread() -> None:
    """On arrays this small, more threads only spin."""
    cv2.setNumThreads(1)
    threadpool_limits(1)


def warm_up() -> None:
    """Loads and checks the model, so that a bad one stops the start and the first eye does not wait."""
    use_one_thread()
    _ = shipped_model().quantiser.tag
