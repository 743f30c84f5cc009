"""The fields that scoring adds to a row."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.arrays.frames import Frame
from ueba.options import DETECTORS
from ueba.scoring.calibration import HIGH, MEDIUM
from ueba.signals.rows import CAUSES

OWN, GROUP, LATE, TRAINING = range(4)
COLUMN = "column:"  # marks a result that is an output field as it stands

_STATUSES = pa.array(["own", "group", "late", "training"])
_SEVERITIES = pa.array(["normal", "medium", "high"])
_NUMBER, _TEXT = pa.float64(), pa.string()
_FIELDS = {
    "ueba_score": _NUMBER,
    "ueba_severity": _TEXT,
    "ueba_alert": pa.int64(),
    "ueba_status": _TEXT,
    "ueba_model": _TEXT,
    **{f"ueba_{name}": _NUMBER for name in (*DETECTORS, "uncertainty")},
    "ueba_resembles": _TEXT,
    "ueba_threat": _TEXT,
    "ueba_rate": _NUMBER,
    "ueba_id": _TEXT,
    "ueba_episode": _TEXT,
    "ueba_case": _TEXT,
    "ueba_change": _TEXT,
    "ueba_rule": _TEXT,
    "ueba_points": _NUMBER,
    "ueba_risk": _NUMBER,
    "ueba_evidence": _TEXT,
}


def output_fields(results: Frame, place: np.ndarray, cause: np.ndarray, model: str) -> dict[str, pa.Array]:
    """`place` is each input row's among the `results`, or -1 where it has the `cause` of going unscored."""
    found, unscored = _fields(results) if results else {}, place < 0
    index = pa.array(place, mask=unscored)
    kinds = {**dict.fromkeys((name for name in found if name not in _FIELDS), _NUMBER), **_FIELDS}
    fields = {
        name: _array(found[name], kind).take(index) if name in found else pa.nulls(len(place), kind)
        for name, kind in kinds.items()
    }
    if unscored.any():
        fields["ueba_status"] = fields["ueba_status"].fill_null(
            pa.array([f"unscored: {each}" for each in CAUSES]).take(cause)
        )
        fields["ueba_alert"] = fields["ueba_alert"].fill_null(0)
    if np.count_nonzero(~unscored) > len(results.get("id", ())):  # Only one copy of a repeated row alerts.
        first = np.zeros(len(place), bool)
        first[np.unique(place, return_index=True)[1]] = True
        fields.update({name: pc.if_else(first, fields[name], 0) for name in ("ueba_alert", "ueba_points")})
    return {**fields, "ueba_model": pa.repeat(model, len(place))}


def _fields(results: Frame) -> dict[str, np.ndarray | pa.Array]:
    rate = 1000 * np.exp(-np.minimum(results["surprisal"], 200))
    decade = 10 ** np.floor(np.log10(rate))
    return {
        **{name.removeprefix(COLUMN): values for name, values in results.items() if name.startswith(COLUMN)},
        "ueba_score": results["score"],
        "ueba_severity": _SEVERITIES.take(np.searchsorted([MEDIUM, HIGH], results["score"], "right")),
        "ueba_alert": results["alert"].astype(np.int64),
        "ueba_status": _STATUSES.take(results["status"]),
        "ueba_rate": (np.ceil(rate / decade * 1000) * decade / 1000).round(12),
        "ueba_id": _hexadecimal(results["id"]),
        "ueba_episode": _hexadecimal(results["episode"]),
        "ueba_points": results["points"].round(1),
        "ueba_risk": results["risk"].round(1),
        **{f"ueba_{name}": results[name] for name in ("case", "change", "rule", "evidence")},
    }


def _array(values: np.ndarray | pa.Array, kind: pa.DataType) -> pa.Array:
    if not isinstance(values, np.ndarray):
        return values
    return pa.array(values, kind, mask=np.isnan(values) if values.dtype.kind == "f" else None)


def _hexadecimal(ids: np.ndarray) -> pa.Array:
    """Null for 0. The leading letter keeps an id such as 12e4 from being read as a number."""
    letters = np.full((len(ids), 17), ord("u"), np.uint8)
    letters[:, 1:] = np.frombuffer(ids.astype(">u8").tobytes().hex().encode(), np.uint8).reshape(-1, 16)
    return pa.array(letters.view("S17").ravel(), _TEXT, mask=ids == 0)
