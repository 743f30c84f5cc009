"""Windows' own event log files. Each record is given as XML in `_raw`, just as Splunk would."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterator
from itertools import islice

import pyarrow as pa

from ueba.files.streams import UnreadableFile
from ueba.notes import Notes

SIGNATURE = b"ElfFile\0"
_BATCH_ROWS = 8_000


def read_evtx(name: str, stream: io.BufferedReader, notes: Notes) -> Iterator[pa.Table]:
    try:
        from evtx import PyEvtxParser
    except ImportError:
        raise UnreadableFile(
            f"{name} is a Windows event log; install the evtx extra (pip install evtx), on Python 3.10 or later."
        ) from None
    try:
        records = PyEvtxParser(io.BytesIO(stream.read()), number_of_threads=1, skip_errors=True).records()
    except RuntimeError as error:
        raise OSError from error
    while True:
        with warnings.catch_warnings(record=True) as skipped:  # The library warns of each part that it skips.
            warnings.simplefilter("always")
            events = [record["data"] for record in islice(records, _BATCH_ROWS) if record]
        notes.count(f"Damaged records or blocks left out of {name}", len(skipped))
        if not events:
            return
        yield pa.table({"_raw": [event[event.find("<Event") :] for event in events]})
