"""Checks on an ONNX graph from elsewhere, made before any runtime loads it."""

from __future__ import annotations

from collections.abc import Iterator

import onnx
from google.protobuf.message import DecodeError, Message

from ueba.errors import ModelError

# What the oldest runtime that we support can load, so that a model which one host accepts works on all.
NEWEST_OPERATOR_SETS = {"": 21, "ai.onnx": 21, "ai.onnx.ml": 4}


def check_graph(serialised: bytes, name: str) -> None:
    remedy = "train the model again"
    try:
        model = onnx.load_model_from_string(serialised)
    except DecodeError:
        raise ModelError(f"The graph {name} is cut short or damaged; {remedy}.") from None
    for part in _parts(model):
        if isinstance(part, onnx.TensorProto) and (part.data_location != part.DEFAULT or part.external_data):
            raise ModelError(f"The graph {name} refers to a file outside the model; {remedy}.")
        if isinstance(part, onnx.OperatorSetIdProto) and part.version > NEWEST_OPERATOR_SETS.get(part.domain, 0):
            raise ModelError(f"The graph {name} needs the unsupported operator set {part.version}; {remedy}.")


def _parts(message: Message) -> Iterator[Message]:
    """Every nested message, since tensors can hide in attributes, subgraphs and functions."""
    yield message
    for field, value in message.ListFields():
        if field.type == field.TYPE_MESSAGE:
            for child in [value] if isinstance(value, Message) else value:
                yield from _parts(child)
