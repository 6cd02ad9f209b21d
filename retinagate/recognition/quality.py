"""Does a picture show enough of a retina's vessels to be compared, and to be enrolled?"""

from dataclasses import dataclass

import numpy as np

from retinagate.errors import UnusableImage
from retinagate.recognition.network import Network
from retinagate.recognition.picture.field_of_view import NO_RETINA
from retinagate.recognition.picture.light import Light
from retinagate.recognition.template import Template
from retinagate.recognition.vessels.retina_check import check_retina, measure_coverage
from retinagate.recognition.vessels.vessel_map import VesselMap
from retinagate.recognition.vessels.vessel_network import Subject, Vessels

DOOR_CLARITY = 0.004
ENROLMENT_CLARITY = 0.026  # below it, some training pictures show too little to match even themselves
DOOR_LIGHT = 0.31  # the lit share of the aperture; a soft shadow that leaves a quarter measures up to 0.305
ENROLMENT_LIGHT = 0.4, 0.7  # lit shares between which clarity comes to count in full
SURE_RETINA = 1 / 3  # of the retina check, from which clarity counts in full
DARK_FRAME, BRIGHT_FRAME = 0.04, 0.9  # exposures that choose the advice; they refuse nothing


@dataclass(frozen=True)
class Quality:
    subject: Subject  # what the network takes the picture for
    retina: float  # the retina check
    coverage: float
    light: Light

    @property
    def clarity(self) -> float:
        """The coverage. It counts for less in shadow, and where the picture may be no retina."""
        trust = np.interp(self.light.lit, ENROLMENT_LIGHT, (0, 1)) * np.clip(self.retina / SURE_RETINA, 0, 1)
        return self.coverage * float(trust)

    @property
    def shows_vessels(self) -> bool:
        return self.subject is not Subject.BLURRED_RETINA and self.coverage >= DOOR_CLARITY


def measure_quality(vessels: Vessels, found: VesselMap, light: Light, network: Network) -> Quality:
    subject = Subject(int(vessels.subjects.argmax()))
    return Quality(subject, check_retina(vessels, found, network), measure_coverage(vessels, found), light)


def require_vessels(quality: Quality) -> None:
    light = quality.light
    if light.lit < DOOR_LIGHT:
        raise UnusableImage(
            f"Only {int(100 * light.lit)}% of the retina is lit; recognition needs {DOOR_LIGHT:.0%}. "
            f"Move {light.way} a little, to bring the light to the middle of the picture.",
            "too_dark",
        )
    if quality.shows_vessels and quality.subject is Subject.RETINA and quality.retina >= 0:
        return
    if light.exposure < DARK_FRAME:
        raise UnusableImage("The picture is too dark. Open the eye wide and move closer.", "too_dark")
    if light.exposure > BRIGHT_FRAME:
        raise UnusableImage("The picture is too bright. Centre the eye, or lower the exposure.", "too_bright")
    if quality.subject is Subject.OTHER:
        raise UnusableImage(NO_RETINA, "no_retina")
    raise UnusableImage(
        "No vessels are visible. Hold still, open the eye wide and check the focus, or try the other eye.",
        "no_vessels",
    )


def require_enrolment_quality(template: Template) -> None:
    if template.clarity < ENROLMENT_CLARITY:
        raise UnusableImage(
            f"Clear vessels cover {template.clarity:.1%} of the picture; enrolment needs "
            f"{ENROLMENT_CLARITY:.1%}. Centre the eye, check the focus and the lens, or try the other eye.",
            "poor_quality",
        )
