"""Every detector, by name."""

from __future__ import annotations

from ueba.detectors.autoencoder import Autoencoder
from ueba.detectors.base import Detector
from ueba.detectors.forest import Forest
from ueba.detectors.identity import Identity
from ueba.detectors.profile import Profile
from ueba.detectors.sequence import Sequences

DETECTOR_TYPES: dict[str, type[Detector]] = {
    "profile": Profile,
    "autoencoder": Autoencoder,
    "forest": Forest,
    "sequence": Sequences,
    "identity": Identity,
}
