"""What a model's manifest says of its scoring."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from ueba.scoring.scorer import Scorer
from ueba.signals.observer import Observer

FORMAT = 2


def scoring_info(observer: Observer, scorer: Scorer) -> dict[str, Any]:
    """The part of a manifest that `Model` makes its observer and scorer from."""
    return {
        "model_format": FORMAT,
        "level": observer.signals.level,
        **observer.signals.as_json(),
        "groups": observer.company.groups,
        "signal_curves": observer.curves,
        "detectors": {name: detector.settings for name, detector in scorer.detectors.items()},
        "curves": scorer.curves,
        "threats": asdict(scorer.threats),
    }
