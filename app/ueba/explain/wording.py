"""Puts one contributor into a sentence: what happened, then how that compares with the user's past and peers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ueba.explain.phrases import AMOUNTS, BURSTS, KINDS, STATEMENTS, THINGS
from ueba.explain.words import counted, how_often, listed, number, plural, size
from ueba.options import DAY

Facts = Mapping[str, Any]


def sentences(contributors: Sequence[Facts], evidence: Facts) -> list[str]:
    """One each, except that things unknown in the company are not named again as new to the user."""
    unheard_of = [each["names"] for each in contributors if each["form"] == "unheard_of"]
    told = [each for each in contributors if each["form"] != "new" or each["names"] not in unheard_of]
    return [_sentence(each, evidence) for each in told]


def _sentence(contributor: Facts, evidence: Facts) -> str:
    form, names = contributor["form"], contributor["names"]
    if form == "unlikeness":
        above_all = f", above all {listed(names)}" if names else ""
        return f"Their mix of {plural(THINGS[contributor['field']][1])} is unlike their own history{above_all}."
    if form == "value":
        usual = "their usual" if evidence["days"] else "the usual"
        observed, typical = (number(contributor[name], 4) for name in ("observed", "typical"))
        return f"{contributor['feature']} was {observed}, against {usual} {typical}."
    if form in STATEMENTS:
        bracketed = f" ({names[0]})" if any(names) else ""
        padded, speed = [*names, "", "", ""], number(contributor["observed"])
        happened = STATEMENTS[form].format(*padded, bracketed=bracketed, speed=speed)
    else:
        happened = _happened(contributor)
    return f"{happened}; {_compared(contributor, evidence)}."


def peers(contributor: Facts, evidence: Facts) -> str:
    """How the user's group compares, in a few words."""
    if evidence["peers"] < 2:
        return "no peers"
    if contributor["peer_share"] >= 0.5 and contributor["form"] not in STATEMENTS:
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
    return size(value) if contributor["field"] == "bytes" else number(value)


def _happened(contributor: Facts) -> str:
    form, kind, field, names, observed = (contributor[name] for name in ("form", "kind", "field", "names", "observed"))
    did, event = KINDS.get(kind, ("Had {events}", f"{kind.replace('_', ' ')} event"))
    named = f" ({listed(names, observed if form in ('new', 'unheard_of', 'foreign') else 0)})" if names else ""
    verb, thing = THINGS.get(field, ("", ""))
    if contributor.get("failed"):
        verb = "Was tried from" if verb == "Connected from" else "Tried"
    times = how_often(observed)
    if form == "count" or (form == "unfamiliar" and len(names) < 2):
        return did.format(times=times, events=counted(observed, event))
    if form == "amount":
        amount = quantity(contributor, observed) if field == "bytes" else counted(observed, AMOUNTS[field])
        direction = {"email_sent": "Sent", "email_received": "Received"}.get(kind)
        return f"{direction} emails with {amount} in all" if direction else f"Had {plural(event)} with {amount} in all"
    if form == "burst" and field != "bytes":
        template, noun = BURSTS[contributor["measure"]]
        return template.format(counted(observed, noun))
    mostly, others = named.replace("(", "(mostly ", 1), counted(observed, "other account")
    return {
        "new": f"{verb} {counted(observed, thing)} new to them{named}",
        "unheard_of": f"{verb} {counted(observed, thing)} new to them and unknown in the company{named}",
        "foreign": f"{verb} {counted(observed, thing)} mostly used by someone else{named}",
        "off_hours": f"Had {counted(observed, 'event')} outside their usual hours{named}",
        "unfamiliar": f"Had {counted(observed, 'event')} of new kinds{named}",
        "distinct": f"Used {counted(observed, 'different host')}",
        "external": f"Addressed email to outside domains {times}{mostly}",
        "threat": f"Had {counted(observed, 'event')} from addresses or countries on a threat list",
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
            return f"no other in {counted(days, 'active day')}, bar the first few"
        return f"never before in {counted(days, 'active day')}{of_peers}"
    unit = "event" if evidence["level"] == "event" else "active day" if evidence["span"] == DAY else "window"
    if times >= 5 and contributor.get("lately", 0) > 1.2 * contributor.get("before", 0):
        lately, before = (quantity(contributor, round(contributor[name], 1)) for name in ("lately", "before"))
        return f"their recent average per {unit} is {lately}, up from {before}"
    usually = f"usually about {quantity(contributor, contributor['typical'])}"
    has_size = contributor["form"] not in STATEMENTS
    if has_size and times >= 0.8 * rows:
        return usually
    like = "had any" if has_size and unit != "event" else "was like this" if times == 1 else "were like this"
    known = "known" if evidence.get("late") else "earlier"  # History has moved on past a late row.
    before = f"{times:,} of their {counted(rows, f'{known} {unit}')} {like}"
    larger = has_size and times >= 5 and contributor["observed"] > 1.5 * contributor["typical"]
    return f"{before}, and then {usually}" if larger else before
