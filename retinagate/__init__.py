"""Retina access control. The public names load on first use, so that light commands start quickly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from retinagate.errors import UnusableImage

if TYPE_CHECKING:
    from retinagate.recognition.comparison import compare
    from retinagate.recognition.extraction import extract
    from retinagate.recognition.gallery import Gallery
    from retinagate.recognition.segmentation import segment_vessels
    from retinagate.recognition.template import Template

__version__ = "0.1.0"
__all__ = ["Gallery", "Template", "UnusableImage", "compare", "extract", "segment_vessels"]

_MODULES = {
    "Gallery": "gallery",
    "Template": "template",
    "compare": "comparison",
    "extract": "extraction",
    "segment_vessels": "segmentation",
}


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'retinagate' has no attribute {name!r}")
    return getattr(import_module(f"retinagate.recognition.{_MODULES[name]}"), name)
