"""A trained model, read lazily from its bundle."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import pyarrow as pa

from ueba.alerts.feedback_rules import Guidance
from ueba.arrays.frames import Frame, array_to_table, unpack
from ueba.baselines.batch import KEY, TIME, USER
from ueba.baselines.observer import Observer
from ueba.baselines.state import History, State, shard_name
from ueba.baselines.walk import walk
from ueba.detectors.base import Detector
from ueba.detectors.registry import DETECTOR_TYPES
from ueba.detectors.runtime import Graph
from ueba.errors import ModelError, UebaError
from ueba.model.people import completed
from ueba.scoring.calibration import Curve
from ueba.scoring.fusion import Fusion
from ueba.signals.base import Measure
from ueba.signals.census import Census
from ueba.signals.levels import MEASURERS
from ueba.store.base import Bundle

FORMAT = 1


class Model:
    def __init__(self, bundle: Bundle) -> None:
        if bundle.info.get("model_format") != FORMAT:
            raise ModelError(f"The model {bundle.model} is in a format that this release cannot read; upgrade ueba.")
        self.bundle, self.info = bundle, bundle.info
        self._shards: dict[str, History] = {}
        self.level: str = self.info["level"]
        self.report: dict[str, Any] = self.info["report"]

    def __str__(self) -> str:
        return f"{self.bundle.model}:{self.bundle.version}"

    @cached_property
    def observer(self) -> Observer:
        census = Census(unpack(self.bundle.read("census")))
        measurer = MEASURERS[self.level]([Measure(*measure) for measure in self.info["measures"]], census)
        carried = sum(DETECTOR_TYPES[name].carried for name in self.info["detectors"])
        return Observer(measurer, self.info["groups"], unpack(self.bundle.read("priors")), self.info["pace"], carried)

    @cached_property
    def fusion(self) -> Fusion:
        detectors = make_detectors(self.observer, self.info["detectors"], self.bundle.read)
        curves = {name: Curve(*curve) for name, curve in self.info["curves"].items()}
        return Fusion(detectors, curves, self.info["weights"], curves["fused"], self.info["decision"] == "published")

    @property
    def detectors(self) -> Sequence[Detector]:
        return list(self.fusion.detectors.values())

    @cached_property
    def peers(self) -> Frame:
        """Per group and measure: the `share` of members who had it in training, and its `typical` value then."""
        return unpack(self.bundle.read("peers"))

    @cached_property
    def people(self) -> pa.Table:
        return array_to_table(unpack(self.bundle.read("people"))["table"])

    def state(self, checkpoint: Bundle | None = None, *, kept: bool = False) -> State:
        return State(self._blank, self.info["bits"], self.bundle, checkpoint, kept=kept, cache=self._shards)

    @cached_property
    def _blank(self) -> History:
        return self.observer.blank()

    def verify(self) -> None:
        """Loads every part, and scores some of the rows that the model holds. Raises ModelError if any is unfit."""
        try:
            for name in self.bundle.names:
                if name.endswith(".onnx"):
                    Graph(self.bundle.read(name), name)
            shards = (self.bundle.read(shard_name(shard)) for shard in range(1 << self.info["bits"]))
            rows = max((History.unpack(shard).rows for shard in shards), key=len)
            rows = completed(rows.sort_by([(name, "ascending") for name in (USER, TIME, KEY)])[:1000], self.people)
            for stage in walk(self.observer, self.detectors, self.state(), rows, Guidance()):
                for step, _ in stage.steps:
                    score = self.fusion.assess(step.observation, self.report["budget"], all_columns=True).score
                    if not ((score >= 0) & (score <= 1)).all() or len(self.peers["share"]) <= len(self.info["groups"]):
                        raise ValueError("its scores or peer groups are not sound")
        except UebaError:
            raise
        except Exception as error:  # Parts that do not fit together can fail in any way.
            raise ModelError(f"The model {self.bundle.model} does not work ({error!r:.200}); train it again.") from None


def make_detectors(
    observer: Observer, settings: Mapping[str, Mapping[str, Any]], read: Callable[[str], bytes]
) -> dict[str, Detector]:
    def read_own(detector: str, name: str) -> bytes:
        return read(f"{detector}/{name}")

    return {name: DETECTOR_TYPES[name](observer, each, partial(read_own, name)) for name, each in settings.items()}
