"""The options of timelines and of the watchlist, for SPL and the CLI alike."""

from __future__ import annotations

import re
from datetime import date

from ueba.options import DAY, MODEL, TEXT, TIME, Kind, Option, one_of, whole_number

DAYS = 30


def _day(text: str) -> date | float:
    if not DAY < (time := TIME.parse(text)) < 10**10:
        raise ValueError(text)
    return date.fromisoformat(text) if re.fullmatch(r"\d+-\d+-\d+", text) else time


TIMELINE = (
    MODEL,
    Option("user", TEXT, "Whose timeline to show, by any of their names."),
    Option("case", TEXT, "Or the id of a case among the scored rows."),
    Option(
        "at",
        Kind("<date>", "a date such as 2026-03-31, or a time within the day (ISO or epoch seconds)", _day),
        "The day to show, by the user's own clock. The default is their latest days.",
    ),
    Option("days", whole_number(1, 366), f"How many days to show, up to that one. Default: 1 with at, else {DAYS}."),
    Option("signal", TEXT, "Show only the events behind this contributor, as ueba_feature names it."),
    Option("fold", one_of("runs", "none"), "Fold like events into steps, or show every event.", "runs"),
    Option("why", TEXT, "Why you look, for the audit trail."),
)
WATCH = (
    Option("reason", TEXT, "Why they are watched. Their alerts will show it.", required=True),
    Option("days", whole_number(1, 366), "How long to watch them.", "30"),
)
