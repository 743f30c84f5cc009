"""Local time, from each person's time zone and never the machine's."""

from __future__ import annotations

from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from ueba.arrays.columns import as_array

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_STEP = 900  # clocks change on a quarter of an hour


def utc_offsets(times: np.ndarray, zones: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """The seconds to add to each epoch time to get local time in its IANA zone. A null zone is UTC."""
    encoded = as_array(zones).cast(pa.string()).dictionary_encode()
    codes = encoded.indices.fill_null(-1).to_numpy()
    offsets = np.zeros(len(times))
    for code, name in enumerate(encoded.dictionary.to_pylist()):
        if name not in ("", "UTC"):
            zone, rows = ZoneInfo(name), np.flatnonzero(codes == code)
            steps, step = np.unique(times[rows] // _STEP * _STEP, return_inverse=True)
            offsets[rows] = np.array([_offset(time, zone) for time in steps.tolist()])[step]
    return offsets


def _offset(time: float, zone: ZoneInfo) -> float:
    return ((_EPOCH + timedelta(seconds=time)).astimezone(zone).utcoffset() or timedelta()).total_seconds()
