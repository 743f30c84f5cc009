"""The names of a window row's columns.

A *kind* is an activity with its outcome, such as `logon` or `logon_failed`. Each kind has a count, a tally of hours,
and the amounts and tallies of values that its events carried.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

OTHERS = "(others)"  # in a tally, the names past its limit
HOURS = "hours"
PROCESS_LIST = "process_list"
WORKSTATION = "WorkstationName"
HOSTS = "num_hosts"
THREATS = "threat_count"
FIRST_EVENT, LAST_EVENT = "first_event", "last_event"
OWN_DOMAINS = "own_domains"
SENSITIVITY = "sensitivity"
INCIDENT_EMAILS = "incident_emails"
INCIDENT_KINDS = ("email_received_blocked", "email_sent_blocked")
GAP_COLUMNS = {"logon": "avg_sec_bet_logins", "logon_failed": "avg_sec_bet_f_logins"}

# With WORKSTATION, the 19 features of the published autoencoder.
PUBLISHED_NUMERIC = (
    "num_new_process",
    "4100_events",
    "4104_events",
    "num_logins",
    "avg_sec_bet_logins",
    "num_f_logins",
    "avg_sec_bet_f_logins",
    "num_antivirus_alerts",
    "num_firewall_alerts",
    "incident_emails",
    "sent_emails",
    "sent_emails_size",
    "sent_email_files",
    "sent_email_links",
    "received_emails",
    "received_emails_size",
    "received_email_files",
    "received_email_links",
)

_PUBLISHED_NAMES = {
    "process_count": "num_new_process",
    "process_process": PROCESS_LIST,
    "powershell_error_count": "4100_events",
    "powershell_script_count": "4104_events",
    "logon_count": "num_logins",
    "logon_failed_count": "num_f_logins",
    "malware_count": "num_antivirus_alerts",
    "firewall_count": "num_firewall_alerts",
    "email_sent_count": "sent_emails",
    "email_sent_bytes": "sent_emails_size",
    "email_sent_attachments": "sent_email_files",
    "email_sent_links": "sent_email_links",
    "email_received_count": "received_emails",
    "email_received_bytes": "received_emails_size",
    "email_received_attachments": "received_email_files",
    "email_received_links": "received_email_links",
}
PUBLISHED_KINDS = tuple(name.removesuffix("_count") for name in _PUBLISHED_NAMES if name.endswith("_count"))
_OUTCOME_SUFFIXES = {"failure": "_failed", "blocked": "_blocked"}
# An alert counts the same whether or not its cause was stopped.
_WITHOUT_OUTCOME = ("malware", "firewall", "powershell_error")
# The columns of these would take the place of others, such as THREATS.
_RESERVED_ACTIVITIES = ("threat", "sent_email", "received_email", "ueba")


def kind_of(activity: str | None, action: str | None) -> str:
    name = "_".join(re.findall(r"[^\W_]+", (activity or "").lower()))[:64] or "event"
    if name in _RESERVED_ACTIVITIES:
        name = f"other_{name}"
    return name if name in _WITHOUT_OUTCOME else name + _OUTCOME_SUFFIXES.get(action or "", "")


def activity_and_action(kind: str) -> dict[str, str]:
    for action, suffix in _OUTCOME_SUFFIXES.items():
        if kind.endswith(suffix):
            return {"activity": kind.removesuffix(suffix), "action": action}
    return {"activity": kind, "action": "success"}


def step_column(signal: str, step: str) -> str:
    """A tally of the events of a sequence's step, `first` or `then`. It has one UTC time for each quarter hour."""
    return f"{signal}_{step}"


def count_column(kind: str) -> str:
    return _column(kind, "count")


def amount_column(kind: str, field: str) -> str:
    return _column(kind, "recipients" if field == "recipient_count" else field)


def hours_column(kind: str) -> str:
    """A tally whose names are the UTC hours `00` to `23`."""
    return _column(kind, HOURS)


def values_column(kind: str, field: str) -> str:
    return _column(kind, field)


def kinds_in(column_names: Iterable[str]) -> list[str]:
    """The kinds, sorted, that have both a count and hours among these columns."""
    names = set(column_names)
    candidates = (name.removesuffix("_hours") for name in names if name.endswith("_hours"))
    return sorted(kind for kind in candidates if count_column(kind) in names)


def kind_of_column(name: str, kinds: Iterable[str]) -> str | None:
    """Which of these kinds a column belongs to."""
    plain = next((plain for plain, published in _PUBLISHED_NAMES.items() if published == name), name)
    return max((kind for kind in kinds if plain.startswith(f"{kind}_")), key=len, default=None)


def _column(kind: str, measure: str) -> str:
    name = f"{kind}_{measure}"
    return _PUBLISHED_NAMES.get(name, name)
