"""The one place that imports onnxruntime, which reports to its makers unless told otherwise before the import."""

from __future__ import annotations

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime

from ueba.errors import ModelError


class Graph:
    """An ONNX graph, run on one thread because a search head is shared."""

    def __init__(self, serialised: bytes, name: str) -> None:
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = settings.inter_op_num_threads = 1
        # Our graphs are written in their final form, and optimising them would only slow a small search.
        settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        settings.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(serialised, settings, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no other base class
            cause = " ".join(str(error).split())[-160:]
            raise ModelError(f"The graph {name} cannot be loaded ({cause}); roll back or train again.") from None

    def __call__(self, **inputs: np.ndarray) -> list[np.ndarray]:
        return self._session.run(None, inputs)
