"""Events by index, as Splunk keeps and finds them."""

import json
import math
import re
from bisect import bisect_left
from datetime import datetime

from tests.splunk.double.syntax import SplError, text_of, values_of

TIMESTAMP_LOOKAHEAD = 64  # for the sourcetype stash
EXTRACTION_CUTOFF = 5000
# The tags that put an event in a CIM dataset.
DATASETS = {
    "Authentication.Authentication": {"authentication"},
    "Email.All_Email": {"email"},
    "Endpoint.Processes": {"process", "report"},
    "Malware.Malware_Attacks": {"malware", "attack"},
    "Web.Web": {"web"},
}


class Indexes:
    def __init__(self, names):
        self.events = {name: [] for name in names}

    def add(self, index, rows, indexed_at=None):
        """Takes dicts with `_time`. Each is found from its `_indextime`, else from `indexed_at`, else from `_time`."""
        events = self.events.setdefault(index, [])
        for row in rows:
            event = {name: text_of(value) for name, value in row.items() if value not in (None, "", [])}
            indexed = int(float(event.get("_indextime") or indexed_at or event["_time"]))
            events.append((float(event["_time"]), indexed, {**event, "index": index, "_indextime": str(indexed)}))
        events.sort(key=lambda event: event[0])

    def read(self, patterns, now, earliest, latest, _index_earliest=0, _index_latest=math.inf):
        """Newest first. With no index named, only main is searched."""
        found = []
        for name, events in self.events.items():
            if any(pattern.fullmatch(name) for pattern in patterns) or (name == "main" and not patterns):
                found += events[bisect_left(events, (earliest,)) : bisect_left(events, (latest,))]
        found.sort(key=lambda event: -event[0])
        return [row for _, indexed, row in found if indexed <= now and _index_earliest <= indexed < _index_latest]

    @staticmethod
    def dataset(name, rows):
        """A data model's view: its fields have the dataset's name as a prefix."""
        if name not in DATASETS:
            raise SplError(f"data model not implemented: {name}")
        prefix = name.partition(".")[2]
        return [
            {key if key.startswith("_") else f"{prefix}.{key}": value for key, value in row.items()}
            for row in rows
            if DATASETS[name] <= set(values_of(row.get("tag")))
        ]


def stash_event(raw, source, extracts_json):
    """What collect makes of a `_raw`: its time is the first date in it, and fields come from its start only."""
    date = re.search(r"\d{4}-\d\d-\d\dT[\d:.]+[-+]\d\d:\d\d", raw[:TIMESTAMP_LOOKAHEAD])
    if not date:
        raise SplError(f"Splunk would find no time in: {raw[:TIMESTAMP_LOOKAHEAD]}")
    extracted, length = {}, 0
    for name, value in json.loads(raw).items() if extracts_json else ():
        length += len(json.dumps({name: value}, ensure_ascii=False, separators=",:").encode()) - 1
        if length < EXTRACTION_CUTOFF:
            extracted[name + "{}" * isinstance(value, list)] = value
    time = datetime.fromisoformat(date[0]).timestamp()
    return {**extracted, "_time": time, "_raw": raw, "source": source, "sourcetype": "stash"}
