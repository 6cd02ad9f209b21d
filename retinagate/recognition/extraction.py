"""Steps 1 to 4: from a picture to its vessel tree and its template."""

from dataclasses import dataclass

from retinagate.errors import UnusableImage
from retinagate.recognition.model import shipped_model
from retinagate.recognition.network import Network
from retinagate.recognition.picture.field_of_view import NO_RETINA, View, find_field_of_view, take_view
from retinagate.recognition.picture.images import Array, ImageSource, as_frame
from retinagate.recognition.picture.light import measure_light
from retinagate.recognition.picture.presence import shows_eye
from retinagate.recognition.quality import Quality, measure_quality, require_vessels
from retinagate.recognition.template import Template
from retinagate.recognition.vessels.bias import correct_bias
from retinagate.recognition.vessels.lines import Lines, find_lines
from retinagate.recognition.vessels.vessel_map import SIDE, VesselMap, draw_map
from retinagate.recognition.vessels.vessel_network import Vessels, network_planes, recognise_vessels
from retinagate.recognition.vessels.vessel_tree import find_tree


@dataclass(frozen=True)
class Steps:
    view: View
    corrected: Array
    lines: Lines
    vessels: Vessels
    map: VesselMap
    quality: Quality

    def template(self) -> Template:
        require_vessels(self.quality)
        return Template.of(self.map, self.quality.clarity, self.view.placement)


@dataclass(frozen=True)
class Assessment:
    focus: float | None  # per cent of the field that lies on clear vessels
    exposure: float | None  # mean green, 0 to 1
    refusal: UnusableImage | None


def extract(image: ImageSource) -> Template:
    """The template of a path, or of an RGB or grey array. Raises UnusableImage."""
    return trace_vessels(as_frame(image), shipped_model().networks.vessels).template()


def trace_vessels(frame: Array, network: Network, side: int = SIDE) -> Steps:
    return trace_view(view_of(frame, side), network)


def view_of(frame: Array, side: int = SIDE) -> View:
    """The picture is worked on at twice the side of the map."""
    if not shows_eye(frame):
        raise UnusableImage(NO_RETINA, "no_retina")
    return take_view(frame, find_field_of_view(frame), 2 * side)


def trace_view(view: View, network: Network) -> Steps:
    side = len(view.green) // 2
    corrected = correct_bias(view)
    lines = find_lines(corrected, view.field, side)
    vessels = recognise_vessels(network_planes(corrected, lines.vesselness, lines.field), network)
    found = draw_map(vessels.strength, find_tree(lines, vessels.prior), lines.field)
    quality = measure_quality(vessels, found, measure_light(view), network)
    return Steps(view, corrected, lines, vessels, found, quality)


def assess(frame: Array) -> Assessment:
    """What `extract` would make of a frame, for aiming a camera."""
    focus = exposure = None
    try:
        quality = trace_vessels(as_frame(frame), shipped_model().networks.vessels).quality
        focus, exposure = 100 * quality.clarity, quality.light.exposure
        require_vessels(quality)
    except UnusableImage as refusal:
        return Assessment(focus, exposure, refusal)
    return Assessment(focus, exposure, None)
