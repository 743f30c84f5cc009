"""Adds the SPL that only the dashboards use to the splunkd double."""

import json
import re
import statistics
from dataclasses import replace
from datetime import datetime, timezone

from tests.splunk.double.aggregates import AGGREGATES, group, parse_aggregation, summarise
from tests.splunk.double.expressions import FUNCTIONS, numeric
from tests.splunk.double.spl import COMMANDS
from tests.splunk.double.syntax import SplError, number, text_of, values_of


def eventstats(_job, arguments, rows):
    aggregates, by = parse_aggregation(arguments)
    added = {}
    for members in group(rows, by).values():
        added |= dict.fromkeys(map(id, members), summarise(members, aggregates))
    return [{**row, **added.get(id(row), {})} for row in rows]


def streamstats(_job, arguments, rows):
    if not (match := re.fullmatch(r"count as (\w+)", arguments)):
        raise SplError(f"streamstats is implemented only as a count: {arguments}")
    return [{**row, match[1]: str(place)} for place, row in enumerate(rows, 1)]


def join(job, arguments, rows):
    """As in Splunk, the first match counts, and its fields win."""
    if not (match := re.fullmatch(r"type=left (\w+) \[(.+)\]", arguments, re.DOTALL)):
        raise SplError(f"join is implemented only as type=left on one field: {arguments}")
    found = replace(job, sid=f"subsearch_{job.sid}").run(match[2])
    by_key = {row[match[1]]: row for row in reversed(found) if match[1] in row}
    return [{**row, **by_key.get(row.get(match[1]), {})} for row in rows]


def mvexpand(_job, name, rows):
    return [each for row in rows for each in [{**row, name: value} for value in values_of(row.get(name))] or [row]]


def mvindex(values, index):
    values = values_of(values)
    return values[int(number(index))] if number(index) is not None and number(index) < len(values) else None


def strftime(seconds, form):
    return None if seconds is None else datetime.fromtimestamp(number(seconds), timezone.utc).strftime(form)


def _of_numbers(function):
    return lambda values: function([number(value) for value in values]) if values else None


COMMANDS.update(eventstats=eventstats, join=join, mvexpand=mvexpand, streamstats=streamstats)
AGGREGATES.update(avg=_of_numbers(statistics.fmean), first=lambda values: next(iter(values), None))
FUNCTIONS.update(
    lower=lambda value: value and text_of(value).lower(),
    min=numeric(min),
    mvcount=lambda values: len(values_of(values)) or None,
    mvindex=mvindex,
    mvrange=numeric(lambda start, end: list(range(int(start), int(end)))),
    spath=lambda raw, name: text_of(json.loads(raw).get(name)),
    strftime=strftime,
    tonumber=lambda text, base=None: int(text, int(base)) if base else number(text),
)
