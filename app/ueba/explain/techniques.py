"""The MITRE ATT&CK technique that the evidence supports, where it supports one."""

from __future__ import annotations

from collections.abc import Sequence

from ueba.explain.wording import Facts

_TELLING_SHARE = 0.25
_BY_FORM = {
    "accounts_tried": "T1110.003",  # Password Spraying
    "travel": "T1078",  # Valid Accounts
    "after_leaving": "T1078",
    "threat_address": "T1078",
    "escalation": "T1548",  # Abuse Elevation Control Mechanism
    "external": "T1048",  # Exfiltration Over Alternative Protocol
}
_BY_MEASURE = {
    "usb_count": "T1052.001",  # Exfiltration over USB
    "usb_bytes": "T1052.001",
    "num_f_logins": "T1110",  # Brute Force
    "failures_last_hour": "T1110",
    "failures_before_success": "T1110",
    "4104_events": "T1059.001",  # PowerShell
    "sent_emails_size": "T1048",
    "web_bytes": "T1567",  # Exfiltration Over Web Service
    "new_dests_last_hour": "T1021",  # Remote Services
    "new_country": "T1078",
    "foreign_src": "T1078",
    "privilege_count": "T1548",
    "privilege_failed_count": "T1548",
}


def technique(contributors: Sequence[Facts]) -> str | None:
    found = (
        _BY_FORM.get(each["form"]) or _BY_MEASURE.get(each["feature"])
        for each in contributors
        if each["share"] >= _TELLING_SHARE
    )
    return next(filter(None, found), None)
