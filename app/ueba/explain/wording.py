"""Puts one contributor into a sentence: what happened, then how that compares with the user's past and peers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ueba.options import DAY

Facts = Mapping[str, Any]

# For each kind: what the user did, and what one such event is called.
_KINDS = {
    "logon": ("Logged on {times}", "logon"),
    "logon_failed": ("Failed to log on {times}", "failed logon"),
    "logoff": ("Logged off {times}", "logoff"),
    "process": ("Started {events}", "process"),
    "powershell_error": ("Had {events}", "PowerShell error"),
    "powershell_script": ("Ran {events}", "PowerShell script block"),
    "email_sent": ("Sent {events}", "email"),
    "email_sent_blocked": ("Sent {events}", "flagged email"),
    "email_received": ("Received {events}", "email"),
    "email_received_blocked": ("Received {events}", "flagged email"),
    "malware": ("Raised {events}", "antivirus alert"),
    "firewall": ("Raised {events}", "firewall alert"),
    "web": ("Made {events}", "web request"),
    "file": ("Had {events}", "file event"),
    "usb": ("Used USB storage {times}", "USB use"),
    "access": ("Accessed systems or data {times}", "access"),
    "access_failed": ("Was refused access {times}", "refused access"),
    "privilege": ("Used higher privileges {times}", "privileged action"),
    "privilege_failed": ("Was refused higher privileges {times}", "refused privileged action"),
    "password_reset": ("Had {events}", "password reset"),
}
_THINGS = {
    "src": ("Connected from", "address"),
    "network": ("Connected from", "network"),
    "country": ("Connected from", "country"),
    "dest": ("Used", "host"),
    "process": ("Ran", "executable"),
    "command": ("Ran", "command"),
    "url_domain": ("Visited", "domain"),
    "recipient_domain": ("Emailed", "domain"),
    "file_type": ("Handled", "file type"),
}
_AMOUNTS = {"attachments": "attachment", "links": "link", "recipient_count": "recipient"}
_BURSTS = {
    "events_last_hour": "Had {} in an hour|event",
    "failures_last_hour": "Had {} in an hour|failed attempt",
    "failures_before_success": "Logged on after {} in an hour|failed attempt",
    "new_dests_last_hour": "Reached {} for the first time within an hour|host",
}
# Forms that either happen or do not, so that their usual size says nothing.
_STATEMENTS = {
    "at_off_hours": "Was active at {0} local time, outside their usual hours",
    "threat_address": "Connected from an address or country on a threat list{bracketed}",
    "escalation": "Used or sought higher privileges{bracketed}",
    "sensitive": "Reached the sensitive system {0}, which is new to them",
    "after_reset": "Connected from the new address {0} within a day of a password reset",
    "after_leaving": "Was active after their leaving date",
    "travel": "Connected from {0} and then {1}: {2}, or {speed} km/h",
}


def sentences(contributors: Sequence[Facts], evidence: Facts) -> list[str]:
    """One each, except that things unknown in the company are not named again as new to the user."""
    unheard_of = [each["names"] for each in contributors if each["form"] == "unheard_of"]
    told = [each for each in contributors if each["form"] != "new" or each["names"] not in unheard_of]
    return [_sentence(each, evidence) for each in told]


def _sentence(contributor: Facts, evidence: Facts) -> str:
    form, names = contributor["form"], contributor["names"]
    if form == "unlikeness":
        above_all = f", above all {_listed(names)}" if names else ""
        return f"Their mix of {_plural(_THINGS[contributor['field']][1])} is unlike their own history{above_all}."
    if form == "value":
        usual = "their usual" if evidence["days"] else "the usual"
        observed, typical = (number(contributor[name], 4) for name in ("observed", "typical"))
        return f"{contributor['feature']} was {observed}, against {usual} {typical}."
    if form in _STATEMENTS:
        bracketed = f" ({names[0]})" if any(names) else ""
        happened = _STATEMENTS[form].format(
            *names, "", "", "", bracketed=bracketed, speed=number(contributor["observed"])
        )
    else:
        happened = _happened(contributor)
    return f"{happened}; {_compared(contributor, evidence)}."


def peers(contributor: Facts, evidence: Facts) -> str:
    """How the user's group compares, in a few words."""
    if evidence["peers"] < 2:
        return "no peers"
    if contributor["peer_share"] >= 0.5 and contributor["form"] not in _STATEMENTS:
        return f"about {quantity(contributor, contributor['peer_typical'])} in {_group(evidence)}"
    return _peers_who_do(contributor, evidence)


def _group(evidence: Facts) -> str:
    """A name in lower case, such as "it", could pass for a word of the sentence."""
    name = evidence["group"]
    return "the company" if name in (None, "everyone") else f"the {name} group" if name.islower() else name


def _peers_who_do(contributor: Facts, evidence: Facts) -> str:
    group, share = _group(evidence), contributor["peer_share"]
    if not share:
        return f"nobody in {group} did in training"
    return f"{share:.0%} of {group} do" if share >= 0.005 else f"under 1% of {group} do"


def quantity(contributor: Facts, value: float) -> str:
    if contributor["field"] != "bytes":
        return number(value)
    power = min(len(str(int(value))) - 1, 15) // 3
    return f"{number(value / 1000**power)} {('bytes', 'KB', 'MB', 'GB', 'TB', 'PB')[power]}"


def number(value: float, digits: int = 2) -> str:
    return f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:.{digits}g}"


def _happened(contributor: Facts) -> str:
    form, kind, field, names, observed = (contributor[name] for name in ("form", "kind", "field", "names", "observed"))
    did, event = _KINDS.get(kind, ("Had {events}", f"{kind.replace('_', ' ')} event"))
    named = f" ({_listed(names, observed if form in ('new', 'unheard_of', 'foreign') else 0)})" if names else ""
    verb, thing = _THINGS.get(field, ("", ""))
    if contributor.get("failed"):
        verb = "Was tried from" if verb == "Connected from" else "Tried"
    times = {1: "once", 2: "twice"}.get(observed, f"{number(observed)} times")
    if form == "count" or (form == "unfamiliar" and len(names) < 2):
        return did.format(times=times, events=_counted(observed, event))
    if form == "amount":
        amount = quantity(contributor, observed) if field == "bytes" else _counted(observed, _AMOUNTS[field])
        direction = {"email_sent": "Sent", "email_received": "Received"}.get(kind)
        return f"{direction} emails with {amount} in all" if direction else f"Had {_plural(event)} with {amount} in all"
    if form == "burst" and field != "bytes":
        template, noun = _BURSTS[contributor["measure"]].split("|")
        return template.format(_counted(observed, noun))
    mostly, others = named.replace("(", "(mostly ", 1), _counted(observed, "other account")
    return {
        "new": f"{verb} {_counted(observed, thing)} new to them{named}",
        "unheard_of": f"{verb} {_counted(observed, thing)} new to them and unknown in the company{named}",
        "foreign": f"{verb} {_counted(observed, thing)} mostly used by someone else{named}",
        "off_hours": f"Had {_counted(observed, 'event')} outside their usual hours{named}",
        "unfamiliar": f"Had {_counted(observed, 'event')} of new kinds{named}",
        "distinct": f"Used {_counted(observed, 'different host')}",
        "external": f"Addressed email to outside domains {times}{mostly}",
        "threat": f"Had {_counted(observed, 'event')} from addresses or countries on a threat list",
        "burst": f"Moved {quantity(contributor, observed)} in an hour",
        "accounts_tried": f"Was tried from an address{named} that tried {others} that week",
    }[form]


def _compared(contributor: Facts, evidence: Facts) -> str:
    times, rows, days = contributor["times"], evidence["rows"], evidence["days"]
    of_peers = f", and {_peers_who_do(contributor, evidence)}" if evidence["peers"] > 1 else ""
    if not days:
        return f"they have no history yet{of_peers}"
    if not times:
        if contributor["form"] in ("new", "unheard_of"):
            return f"no other in {_counted(days, 'active day')}, bar the first few"
        return f"never before in {_counted(days, 'active day')}{of_peers}"
    unit = "event" if evidence["level"] == "event" else "active day" if evidence["span"] == DAY else "window"
    if times >= 5 and contributor.get("lately", 0) > 1.2 * contributor.get("before", 0):
        lately, before = (quantity(contributor, round(contributor[name], 1)) for name in ("lately", "before"))
        return f"their recent average per {unit} is {lately}, up from {before}"
    usually = f"usually about {quantity(contributor, contributor['typical'])}"
    if times >= 0.8 * rows and contributor["form"] not in _STATEMENTS:
        return usually
    like = "were like this" if unit == "event" or contributor["form"] in _STATEMENTS else "had any"
    before = (
        f"{times:,} of their {_counted(rows, f'earlier {unit}')} {like.replace('were', 'was') if times == 1 else like}"
    )
    larger = (
        contributor["observed"] > 1.5 * contributor["typical"] and times >= 5 and contributor["form"] not in _STATEMENTS
    )
    return f"{before}, and then {usually}" if larger else before


def _counted(count: float, noun: str) -> str:
    return f"{number(count)} {noun if count == 1 else _plural(noun)}"


def _plural(noun: str) -> str:
    return noun[:-1] + "ies" if noun.endswith("ry") else noun + ("es" if noun.endswith("s") else "s")


def _listed(names: list[str], total: float = 0) -> str:
    return ", ".join(names) + (f" and {number(total - len(names))} more" if total > len(names) else "")
