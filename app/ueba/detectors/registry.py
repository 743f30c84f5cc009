"""Every detector, by name."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any, Callable

from ueba.detectors.autoencoder import Autoencoder
from ueba.detectors.base import Detector
from ueba.detectors.forest import Forest
from ueba.detectors.identity import Identity
from ueba.detectors.profile import Profile
from ueba.detectors.sequence import Sequences
from ueba.signals.observer import Observer

DETECTOR_TYPES: dict[str, type[Detector]] = {
    "profile": Profile,
    "autoencoder": Autoencoder,
    "forest": Forest,
    "sequence": Sequences,
    "identity": Identity,
}


def make_detectors(
    observer: Observer, settings: Mapping[str, Mapping[str, Any]], read: Callable[[str], bytes]
) -> dict[str, Detector]:
    def read_own(detector: str, name: str) -> bytes:
        return read(f"{detector}/{name}")

    return {name: DETECTOR_TYPES[name](observer, each, partial(read_own, name)) for name, each in settings.items()}
