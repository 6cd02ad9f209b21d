"""Is this a retina at all? Two logistic regressions on what the vessel network made of the picture.

The network's own verdict can be fooled by a scene unlike any that it has seen. It then also finds few clear
vessels among much that it is unsure of, and one regression reads only that. The other also reads the survey:
it is sharper, but less steady on scenes of a new kind. The weights are fitted to one network, and kept in its
file.
"""

import json

import cv2
import numpy as np

from retinagate.recognition.network import Network
from retinagate.recognition.picture.images import Array
from retinagate.recognition.vessels.vessel_map import VesselMap
from retinagate.recognition.vessels.vessel_network import Subject, Vessels

WEIGHTS = "retina_check"  # the key in the network's metadata


def measure_coverage(vessels: Vessels, found: VesselMap) -> float:
    """The share of the field that lies on the tree, each pixel weighed by its probability."""
    return cv2.mean(vessels.probability * found.tree, found.field)[0]


def retina_signs(vessels: Vessels, found: VesselMap) -> Array:
    """The network's odds for a retina, the coverage, the mean probability and the survey; and 1."""
    shares = measure_coverage(vessels, found), cv2.mean(vessels.probability, found.field)[0]
    odds = vessels.subjects[Subject.RETINA] - vessels.subjects[Subject.OTHER]
    return np.hstack([odds, np.log(np.add(shares, 1e-4)), np.sqrt(vessels.survey), 1])


def check_retina(vessels: Vessels, found: VesselMap, network: Network) -> float:
    """The more doubtful regression. A retina lies above 0, and a usual one near 1."""
    return float(np.min(json.loads(network.metadata[WEIGHTS]) @ retina_signs(vessels, found)))
