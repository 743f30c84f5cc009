"""Reads times as logs and spreadsheets write them."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import date, datetime, timezone
from typing import Callable, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.arrays.columns import Column, as_array
from ueba.errors import InputError
from ueba.events.distinct import encode, last_value, spread
from ueba.events.numbers import cast_or_fail_early
from ueba.events.patterns import Values
from ueba.files.columns import as_text, is_valid, mask, may_hold
from ueba.notes import Notes
from ueba.options import DAY, HOUR

_LATEST = 7_258_118_400  # 2200, beyond which a number is not a time of ours.
_WINDOWS_EPOCH = -11_644_473_600
# A spreadsheet counts days from 1900. Read as seconds, all would be on 1 January 1970.
_SPREADSHEET_1970, _SPREADSHEET_2000, _SPREADSHEET_2064 = 25_569, 36_526, 60_000
_ISO = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d{1,9})?"
_OFFSET = r"(Z|[+-]\d\d:?\d\d)$"
_NUMBER = r"^(\d+([.,]\d*)?|\d\.\d+e\+?\d+|\d\.\d{9,}E\+?\d+|\d{1,3}((,\d{3}){3,}|(\.\d{3}){3,}|( \d{3}){3,}))$"
_CLOCK = (
    r"^(?P<before>.*?)(?:[T\s,:_@-]|\sAT)\s*(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r"\s*(?P<half>[AP]\.?M\.?)?\s*(?P<zone>[A-Z]*(?:[+-]\d\d?:?(?:\d\d)?)?)"
    r"(?:\s[A-Z]{3,4}|\[.*\])?(?P<after>\s\d{4})?$"
)
# Abbreviations with two meanings, such as CST and IST, are left out.
_ZONES = {
    name: hours
    for hours, names in {
        -8: "PST",
        -7: "MST PDT",
        -6: "MDT",
        -5: "EST CDT",
        -4: "EDT",
        0: "Z UT UTC GMT WET",
        1: "BST WEST CET",
        2: "CEST EET",
        3: "EEST MSK",
        8: "SGT HKT",
        9: "JST KST",
        10: "AEST",
        11: "AEDT",
        12: "NZST",
        13: "NZDT",
    }.items()
    for name in names.split()
}
_MONTHS = (
    *("JANUARY", "FEBRUARY", "MARCH", "APRIL", "MAY", "JUNE"),
    *("JULY", "AUGUST", "SEPTEMBER", "OCTOBER", "NOVEMBER", "DECEMBER"),
)


Localise = Callable[[np.ndarray], np.ndarray]  # from times on a wall clock, read as if in UTC, to epoch seconds


class _Conventions(NamedTuple):
    dates: str | None
    localise: Localise
    notes: Notes


def epoch_seconds(
    column: Column,
    dates: str | None = None,
    notes: Notes | None = None,
    *,
    calendar: bool = False,
    localise: Localise = np.asarray,
) -> np.ndarray:
    """Returns float64 epoch seconds, with NaN for a cell that is empty or not a time.

    Takes timestamps, epoch numbers from seconds to nanoseconds, and dates in words or digits. `dates` (dmy or mdy)
    settles 03/04/2026. Without it the column's other dates must, or this raises InputError.
    A `calendar` column holds days, so a small whole number in it is a spreadsheet's date.
    Times without an offset go through `localise`, and by default are UTC.
    """
    seconds = _read(column, _Conventions(dates, localise, notes or Notes()))
    if calendar or _are_spreadsheet_days(seconds):
        days = (seconds > _SPREADSHEET_1970) & (seconds < DAY)
        seconds = seconds.copy()
        seconds[days] = localise(np.round((seconds[days] - _SPREADSHEET_1970) * DAY))
    return seconds


def _are_spreadsheet_days(numbers: np.ndarray) -> bool:
    """All fall in this century's first decades, and some have a time of day."""
    if np.fmax.reduce(numbers, initial=0) >= _SPREADSHEET_2064 or (numbers < _SPREADSHEET_2000).any():
        return False
    return bool((numbers % 1 > 0).any())


def _read(column: Column, conventions: _Conventions) -> np.ndarray:
    array = as_array(column)
    if pa.types.is_timestamp(array.type) or pa.types.is_date(array.type):
        return _from_timestamps(array, conventions)
    if pa.types.is_integer(array.type) or pa.types.is_floating(array.type):
        return _from_numbers(array)
    text = as_text(array)
    with suppress(pa.ArrowInvalid):
        return _from_uniform(text, conventions)
    text = as_text(pc.utf8_normalize(last_value(text), "NFKC"))
    written, seconds = Values(text), np.full(len(text), np.nan)
    for pattern in (r"^\d+(\.\d+)?$", _ISO + _OFFSET, _ISO + "$"):
        if (rows := written.matches(pattern)).any():
            with suppress(pa.ArrowInvalid):
                seconds[rows] = _from_uniform(text.filter(rows), conventions)
    if (rows := np.isnan(seconds) & is_valid(text)).any():
        seconds[rows] = _from_any(written.take(np.flatnonzero(rows)), conventions)
    return seconds


def _from_uniform(text: pa.Array, conventions: _Conventions) -> np.ndarray:
    """The fast path: every cell is a plain number, or every cell an ISO time like the first."""
    first = text[int(is_valid(text).argmax())].as_py() if text.null_count < len(text) else "0"
    if re.match(r"\d{4}-", first):
        zone = "UTC" if re.search(_OFFSET, first[10:]) else None
        return _from_timestamps(cast_or_fail_early(text, pa.timestamp("ns", zone)), conventions)
    if not re.fullmatch(r"(?!(19|20)\d{6}(\d{6})?$)\d+(\.\d+)?", first) or may_hold(text, b"Ex"):
        raise pa.ArrowInvalid(first)
    return _from_numbers(cast_or_fail_early(text, pa.float64() if may_hold(text, b".") else pa.int64()))


def _from_timestamps(array: pa.Array, conventions: _Conventions) -> np.ndarray:
    zone = getattr(array.type, "tz", None)
    micros = array.cast(pa.timestamp("us", zone), safe=False).cast(pa.int64())
    seconds = _plausible(micros.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False) / 1e6)
    return seconds if zone else conventions.localise(seconds)


def _from_numbers(array: pa.Array) -> np.ndarray:
    numbers = array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    if (numbers >= 1e11).any():
        numbers = np.select(
            [numbers < 1e11, numbers < 1e14, numbers < 1e17, numbers < 2e17],
            [numbers, numbers / 1e3, numbers / 1e6, numbers / 1e7 + _WINDOWS_EPOCH],
            numbers / 1e9,
        )
    return _plausible(numbers)


def _plausible(seconds: np.ndarray) -> np.ndarray:
    plausible = (seconds >= 0) & (seconds < _LATEST)
    return seconds if plausible.all() else np.where(plausible, seconds, np.nan)


def _from_any(written: Values, conventions: _Conventions) -> np.ndarray:
    if written.matches(r"^/Date|^\d{8}").any():
        written = Values(_unpacked(written.text))
    seconds, numeric = np.empty(len(written.text)), written.matches(_NUMBER)
    seconds[numeric] = _from_spelled_numbers(written.text.filter(numeric))
    seconds[~numeric] = _from_dates(pc.utf8_upper(written.text.filter(~numeric)), conventions)
    return seconds


def _unpacked(text: pa.Array) -> pa.Array:
    """Opens .NET's /Date(1772445600000)/, and puts separators in 20260302 and 20260302T100000Z."""
    day = r"^((?:19|20)\d\d)(\d\d)(\d\d)"
    text = pc.replace_substring_regex(text, r"^/Date\((\d+)[^)]*\)/$", r"\1")
    text = pc.replace_substring_regex(text, day + "$", r"\1-\2-\3")
    return pc.replace_substring_regex(text, day + r"T?(\d\d)(\d\d)(\d\d)((?:\.\d+)?Z?)$", r"\1-\2-\3 \4:\5:\6\7")


def _from_spelled_numbers(text: pa.Array) -> np.ndarray:
    """Epoch numbers with a decimal comma, an exponent, or marks between their thousands."""
    digits = pc.replace_substring_regex(text, r"^(\d{4,}),", r"\1.")
    grouped = pc.match_substring_regex(digits, r"^\d{1,3}([., ]\d{3}){3}")
    digits = pc.if_else(grouped, pc.replace_substring_regex(digits, r"\D", ""), digits)
    return _from_numbers(pc.replace_substring(digits, ",", ".").cast(pa.float64()))


def _from_dates(text: pa.Array, conventions: _Conventions) -> np.ndarray:
    """Parses clocks with Arrow, and only the distinct dates and zones with Python."""
    parts = {name: caught.text for name, caught in Values(text).groups(_CLOCK).items()}
    around_clock = pc.binary_join_element_wise(parts["before"], parts["after"].fill_null(""), " ")
    days = encode(pc.if_else(parts["hour"].is_valid(), around_clock, text))
    zones = encode(parts["zone"])
    midnights = _midnights([day.strip() for day in days.dictionary.to_pylist()], conventions.dates, conventions.notes)
    offsets = spread(zones, [_zone_offset(zone) for zone in zones.dictionary.to_pylist()], 0.0)
    seconds, local = _plausible(spread(days, midnights, np.nan) + _seconds_of_day(parts) - offsets), ~is_valid(zones)
    seconds[local] = conventions.localise(seconds[local])
    return seconds


def _seconds_of_day(parts: dict[str, pa.Array]) -> np.ndarray:
    hour, minute, second = (
        (pc.replace_substring(text, ",", ".") if may_hold(text, b",") else text)
        .cast(pa.float64())
        .fill_null(0)
        .to_numpy()
        for text in (parts["hour"], parts["minute"], parts["second"])
    )
    morning, afternoon = (mask(pc.starts_with(parts["half"], letter)) for letter in "AP")
    valid = (hour < np.where(morning, 13, 24)) & (minute < 60) & (second < 61)
    hour = np.where(morning | afternoon, hour % 12 + 12 * afternoon, hour)
    return np.where(valid, hour * HOUR + minute * 60 + second, np.nan)


def _zone_offset(zone: str) -> float:
    match = re.fullmatch(r"(?:UTC|GMT)?([+-])(1[0-4]|0?\d):?([0-5]\d)?", zone)
    if not match:
        return _ZONES.get(zone, np.nan) * HOUR
    seconds = int(match[2]) * HOUR + int(match[3] or 0) * 60
    return -seconds if match[1] == "-" else seconds


def _midnights(days: list[str], dates: str | None, notes: Notes) -> list[float]:
    readings = {order: [_midnight(day, order, notes) for day in days] for order in ("dmy", "mdy")}
    if dates:
        return readings[dates]
    unclear = [day for day, one, other in zip(days, *readings.values()) if abs(one - other) > 0]
    if not unclear:
        return list(np.fmax(readings["dmy"], readings["mdy"]))
    day_first, month_first = (~np.isnan(reading) for reading in readings.values())
    if (day_first > month_first).any() == (month_first > day_first).any():
        raise InputError(
            f"The date {unclear[0]} could have the day or the month first; set the option dates to dmy or mdy."
        )
    return readings["dmy" if (day_first > month_first).any() else "mdy"]


def _midnight(text: str, order: str, notes: Notes) -> float:
    numbers = re.findall(r"\d+", text, re.ASCII)
    words = set(re.findall(r"[A-Z]{3,}", text))
    months = [number for number, name in enumerate(_MONTHS, 1) if any(map(name.startswith, words))]
    if len(text) > 40 or len(months) > 1 or len(numbers) not in ((1, 2) if months else (3,)):
        return np.nan
    if months and len(numbers) == 1:
        notes.say("Some times have no year, and were taken to be from the last twelve months", warning=True)
        return _latest_start(months[0], int(numbers[0]))
    if months:
        (day, year), month = numbers[::-1] if len(numbers[0]) == 4 else numbers, str(months[0])
    elif len(numbers[0]) == 4:
        year, month, day = numbers
    elif order == "dmy" or re.fullmatch(r"\d+\. ?\d+\. ?\d+\.?", text):  # Nobody writes month.day.year.
        day, month, year = numbers
    else:
        month, day, year = numbers
    if len(year) not in (2, 4):
        return np.nan
    century = 0 if len(year) == 4 else 2000 if int(year) < 70 else 1900
    return _day_start(century + int(year), int(month), int(day))


def _latest_start(month: int, day: int) -> float:
    """The last such day that has begun in some time zone. For 29 February that may be years ago."""
    now = datetime.now(timezone.utc)
    starts = (_day_start(year, month, day) for year in range(now.year + 1, now.year - 5, -1))
    return next((start for start in starts if start <= now.timestamp() + DAY), np.nan)


def _day_start(year: int, month: int, day: int) -> float:
    try:
        return float((date(year, month, day) - date(1970, 1, 1)).days * DAY)
    except (ValueError, OverflowError):
        return np.nan
