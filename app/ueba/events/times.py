"""Reads times as logs and spreadsheets write them. A time without an offset is UTC."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import date, datetime, timezone

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.errors import InputError
from ueba.events.distinct import encode, last_value, spread
from ueba.events.numbers import cast_or_fail_early
from ueba.files.columns import Column, as_array, as_text, is_valid, mask, may_hold
from ueba.notes import Notes
from ueba.options import DAY, HOUR

_LATEST = 7_258_118_400  # 2200, beyond which a number is not a time of ours.
_WINDOWS_EPOCH = -11_644_473_600
_SPREADSHEET_EPOCH = -25_569 * DAY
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
    **dict.fromkeys(["", "Z", "UT", "UTC", "GMT", "WET"], 0),
    "BST": 1,
    "WEST": 1,
    "CET": 1,
    "CEST": 2,
    "EET": 2,
    "EEST": 3,
    "MSK": 3,
    "SGT": 8,
    "HKT": 8,
    "JST": 9,
    "KST": 9,
    "AEST": 10,
    "AEDT": 11,
    "NZST": 12,
    "NZDT": 13,
    "EDT": -4,
    "EST": -5,
    "CDT": -5,
    "MDT": -6,
    "MST": -7,
    "PDT": -7,
    "PST": -8,
}
_MONTHS = [
    "JANUARY",
    "FEBRUARY",
    "MARCH",
    "APRIL",
    "MAY",
    "JUNE",
    "JULY",
    "AUGUST",
    "SEPTEMBER",
    "OCTOBER",
    "NOVEMBER",
    "DECEMBER",
]


def epoch_seconds(
    column: Column, dates: str | None = None, notes: Notes | None = None, *, calendar: bool = False
) -> np.ndarray:
    """Returns float64 epoch seconds, with NaN for a cell that is empty or not a time.

    Takes timestamps, epoch numbers from seconds to nanoseconds, and dates in words or digits. `dates` (dmy or mdy)
    settles 03/04/2026. Without it the column's other dates must, or this raises InputError.
    A `calendar` column holds days, so a small whole number in it is a spreadsheet's date.
    """
    seconds = _read(column, dates, notes or Notes())
    # A spreadsheet counts days from 1900. Read as seconds, all would be on 1 January 1970.
    if calendar or (
        np.fmax.reduce(seconds, initial=0) < 60_000 and not (seconds < 36_526).any() and (seconds % 1 > 0).any()
    ):
        return np.where((seconds > 25_569) & (seconds < DAY), np.round(seconds * DAY + _SPREADSHEET_EPOCH), seconds)
    return seconds


def _read(column: Column, dates: str | None, notes: Notes) -> np.ndarray:
    array = as_array(column)
    if pa.types.is_timestamp(array.type) or pa.types.is_date(array.type):
        return _from_timestamps(array)
    if pa.types.is_integer(array.type) or pa.types.is_floating(array.type):
        return _from_numbers(array)
    text = as_text(array)
    with suppress(pa.ArrowInvalid):
        return _from_uniform(text)
    text = as_text(pc.utf8_normalize(last_value(text), "NFKC"))
    seconds = np.full(len(text), np.nan)
    for pattern in (r"^\d+(\.\d+)?$", _ISO + _OFFSET, _ISO + "$"):
        rows = mask(pc.match_substring_regex(text, pattern))
        with suppress(pa.ArrowInvalid):
            seconds[rows] = _from_uniform(text.filter(rows))
    rows = np.isnan(seconds) & mask(text.is_valid())
    if rows.any():
        seconds[rows] = _from_any(text.filter(rows), dates, notes)
    return seconds


def _from_uniform(text: pa.Array) -> np.ndarray:
    """The fast path: every cell is a plain number, or every cell an ISO time like the first."""
    first = text[int(is_valid(text).argmax())].as_py() if text.null_count < len(text) else "0"
    if re.match(r"\d{4}-", first):
        zone = "UTC" if re.search(_OFFSET, first[10:]) else None
        return _from_timestamps(cast_or_fail_early(text, pa.timestamp("ns", zone)))
    if not re.fullmatch(r"(?!(19|20)\d{6}(\d{6})?$)\d+(\.\d+)?", first) or may_hold(text, b"Ex"):
        raise pa.ArrowInvalid(first)
    return _from_numbers(cast_or_fail_early(text, pa.float64() if may_hold(text, b".") else pa.int64()))


def _from_timestamps(array: pa.Array) -> np.ndarray:
    micros = array.cast(pa.timestamp("us", getattr(array.type, "tz", None)), safe=False).cast(pa.int64())
    return _plausible(micros.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False) / 1e6)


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


def _from_any(text: pa.Array, dates: str | None, notes: Notes) -> np.ndarray:
    """Parses clocks with Arrow, and only the distinct dates and zones with Python."""
    seconds = np.full(len(text), np.nan)
    text = pc.replace_substring_regex(text, r"^/Date\((\d+)[^)]*\)/$", r"\1")
    text = pc.replace_substring_regex(text, r"^((?:19|20)\d\d)(\d\d)(\d\d)$", r"\1-\2-\3")
    text = pc.replace_substring_regex(
        text, r"^((?:19|20)\d\d)(\d\d)(\d\d)T?(\d\d)(\d\d)(\d\d)((?:\.\d+)?Z?)$", r"\1-\2-\3 \4:\5:\6\7"
    )
    numeric = mask(pc.match_substring_regex(text, _NUMBER))
    digits = pc.replace_substring_regex(text.filter(numeric), r"^(\d{4,}),", r"\1.")
    grouped = pc.match_substring_regex(digits, r"^\d{1,3}([., ]\d{3}){3}")
    digits = pc.if_else(grouped, pc.replace_substring_regex(digits, r"\D", ""), digits)
    seconds[numeric] = _from_numbers(pc.replace_substring(digits, ",", ".").cast(pa.float64()))

    text = pc.utf8_upper(text.filter(~numeric))
    parts = dict(
        zip(("before", "hour", "minute", "second", "half", "zone", "after"), pc.extract_regex(text, _CLOCK).flatten())
    )
    days = encode(pc.coalesce(pc.binary_join_element_wise(parts["before"], parts["after"], ""), text))
    zones = encode(parts["zone"])
    seconds[~numeric] = (
        spread(days, _midnights(days.dictionary.to_pylist(), dates, notes), np.nan)
        + _seconds_of_day(parts)
        - spread(zones, [_zone_offset(zone) for zone in zones.dictionary.to_pylist()], 0.0)
    )
    return _plausible(seconds)


def _seconds_of_day(parts: dict[str, pa.Array]) -> np.ndarray:
    hour, minute, second = (
        as_text(pc.replace_substring(parts[name], ",", ".")).cast(pa.float64()).fill_null(0).to_numpy()
        for name in ("hour", "minute", "second")
    )
    morning, afternoon = (mask(pc.starts_with(parts["half"], letter)) for letter in "AP")
    valid = (hour < np.where(morning, 13, 24)) & (minute < 60) & (second < 61)
    hour = np.where(morning | afternoon, hour % 12 + 12 * afternoon, hour)
    return np.where(valid, hour * HOUR + minute * 60 + second, np.nan)


def _zone_offset(zone: str) -> float:
    match = re.fullmatch(r"(?:UTC|GMT)?([+-])(1[0-4]|0?\d):?([0-5]\d)?", zone)
    if not match:
        return _ZONES.get(zone, np.nan) * HOUR
    return int(f"{match[1]}1") * (int(match[2]) * HOUR + int(match[3] or 0) * 60)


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
    if len(text) > 40 or len(months) > 1 or len(numbers) + len(months) not in (3, 3 - len(months)):
        return np.nan
    if months and len(numbers) == 1:
        notes.say("Some times have no year, and were taken to be from the last twelve months", warning=True)
        today = datetime.now(timezone.utc)
        candidates = (_day_start(today.year + 1 - back, months[0], int(numbers[0])) for back in range(6))
        return next((start for start in candidates if start <= today.timestamp() + DAY), np.nan)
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
    return _day_start(int(year) + (len(year) == 2) * (2000 if int(year) < 70 else 1900), int(month), int(day))


def _day_start(year: int, month: int, day: int) -> float:
    try:
        return float((date(year, month, day) - date(1970, 1, 1)).days * DAY)
    except (ValueError, OverflowError):
        return np.nan
