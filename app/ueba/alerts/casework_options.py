"""The options of case work, declared once for SPL, the CLI and the console. They import nothing heavy."""

from __future__ import annotations

import re

from ueba.options import TEXT, Kind, Option, one_of

OPEN, IN_PROGRESS, CLOSED = STATUSES = ("open", "in_progress", "closed")


def _case_id(text: str) -> str:
    # Rows from before there were cases have an episode's id in its place.
    if not re.fullmatch("[cu][0-9a-f]{16}", text.lower()):
        raise ValueError(text)
    return text.lower()


CASE_ID = Kind("<string>", "a case's id, as ueba_case and the list of cases show it", _case_id)
CASE = Option("case", CASE_ID, "The case's id.", required=True)
STATUS = Option("status", one_of(*STATUSES), "The case's new status.")
UPDATE = (
    STATUS,
    Option("owner", TEXT, "Who works on it from now on. Empty text leaves it to nobody."),
    Option("notes", TEXT, "A note to add to its history."),
)
FILTERS = (
    Option("status", STATUS.kind, "Only the cases with this status."),
    Option("owner", TEXT, "Only the cases of this owner."),
    Option("severity", one_of("medium", "high"), "Only the cases of this severity."),
    Option(
        "search", TEXT, "Only the cases whose id, users, group, reasons, logon addresses or notes have all these words."
    ),
)
