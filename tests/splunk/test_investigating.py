"""From the queue through a timeline and a hand-over to a verdict, in SPL."""

from copy import deepcopy

import pytest

from tests.privacy.company import ALIAS, PEOPLE, START, UNTIL, events
from tests.splunk.company import as_rows
from tests.splunk.double.splunkd import Splunkd
from tests.splunk.double.syntax import SearchFailedError
from ueba.explain.spl import quote
from ueba.options import DAY
from ueba.privacy import Audit
from ueba.splunk.rest import Rest
from ueba.store.base import Store
from ueba.store.kv import KVBackend

ATTACK_DAY = START + 27 * DAY
FAILURES = 86  # of annika, on that day
SCORE = "uebascore model=windows | uebaexplain model=windows | uebapack | collect `ueba_index` source=ueba:live"


def add_company(splunkd):
    """Annika's failed logons name her by her mail address."""
    rows = [{**row, "_raw": " ".join(row.values())} for row in as_rows(events())]
    for row in rows:
        if (row["user"], row["action"]) == ("annika", "failure"):
            row.update(user=f"{ALIAS}@corp.example", _raw=f"{row['_time']} failure of {ALIAS}@corp.example")
    splunkd.indexes.add("main", rows)
    splunkd.indexes.add("staff", [{**row, "_time": START} for row in as_rows(PEOPLE)])
    splunkd.configure("macros", "ueba_sources", {"definition": "index=main"})
    splunkd.search("index=staff | table user group email manager | uebasite table=people domains=corp.example")


def store_of(splunkd):
    return Store(KVBackend(Rest(splunkd.address, "session-of-admin").service))


@pytest.fixture(scope="module")
def scored():
    with Splunkd(now=START + 31 * DAY) as splunkd:
        add_company(splunkd)
        splunkd.search("`ueba_events` | uebafeatures | uebatrain model=windows detectors=profile", latest=UNTIL)
        splunkd.search(f"`ueba_events` | uebafeatures | {SCORE} addtime=false", UNTIL)
        (splunkd.case,) = splunkd.search("`ueba_case_rows(live)` | uebacases | search user=annika", user="ana")
        yield splunkd


@pytest.fixture
def splunkd(scored):
    collections = deepcopy(scored.kv.collections)
    yield scored
    scored.kv.collections = collections


def test_a_case_is_told_handed_over_closed_and_summed_up(splunkd):
    case, note = splunkd.case, 'Over to you" | delete'
    assert (case["status"], "203.0.113.9" in case["origin"], "T1110" in case["techniques"]) == ("open", True, True)
    update = f"| uebacases action=update case={case['ueba_case']}"
    splunkd.search(f"{update} status=in_progress owner=max notes={quote(note)}", user="ana")
    (mine,) = splunkd.search("`ueba_case_rows(live)` | uebaqueue owner=max", user="ana")
    assert (mine["ueba_case"], mine["status"], mine["notes"]) == (case["ueba_case"], "in_progress", note)

    splunkd.search(f'{update} owner=""', user="max")
    splunkd.search(f"`ueba_alerts(live)` | uebafeedback id={case['ueba_id']} verdict=true_positive", user="max")
    history = splunkd.search(f"| uebacases action=history case={case['ueba_case']}", user="ana")
    assert [(each["who"], each["did"][:17]) for each in history] == [
        ("ana", "handed it to max "),
        ("max", "left it to nobody"),
        ("max", "gave the verdict "),
    ]
    figures = {row["name"]: row["value"] for row in splunkd.search("`ueba_case_rows(live)` | uebacases action=summary")}
    assert (figures["closed"], figures["true_positive"]) == ("1", "1")


@pytest.mark.parametrize("whose", ["user=annika at=2026-02-01", f"user={ALIAS}@corp.example days=4", "case={case}"])
def test_a_contributor_s_events_are_found_under_an_alias_and_the_look_is_audited(splunkd, whose):
    whose = whose.format(case=splunkd.case["ueba_case"])
    spl = f"`ueba_events` [| uebascope {whose} | require] | uebatimeline {whose} why=Review"
    steps = splunkd.search(spl, latest=splunkd.now - 1, user="ana")
    (attack,) = [step for step in steps if "num_f_logins" in step.get("signal", "")]
    assert (int(attack["count"]), {step["user"] for step in steps}, len(steps) > 1) == (FAILURES, {"annika"}, True)
    own = splunkd.search(f"{spl} signal=num_f_logins fold=none", latest=splunkd.now - 1, user="ana")
    assert len(own) == FAILURES
    entry = Audit(store_of(splunkd)).entries()[0]
    assert (entry["who"], entry["action"], entry["why"]) == ("ana", "timeline", "Review")


def test_someone_is_watched_by_an_alias_and_removed(splunkd):
    splunkd.search(f'| uebawatch action=add user={ALIAS}@corp.example reason="Gave notice"', user="ana")
    (entry,) = splunkd.search("| uebalist show=watchlist", user="ana")
    assert (entry["user"], entry["who"], entry["reason"]) == ("annika", "ana", "Gave notice")
    assert splunkd.search("| uebawatch data=demo") == []
    splunkd.search("| uebawatch action=remove user=annika", user="ana")
    assert splunkd.search("| uebawatch") == []


@pytest.mark.parametrize(
    "click", ["uebacaseclick action=update case={case} notes=Seen", "uebawatchclick action=add user=carmen reason=x"]
)
def test_a_click_writes_once_and_a_link_never(splunkd, click):
    click = click.format(case=splunkd.case["ueba_case"])
    with pytest.raises(SearchFailedError, match="no click of yours"):
        splunkd.search(f"| {click} once=1-2-3", user="ana")
    assert not splunkd.kv.collections["ueba_feedback"]
    (row,) = splunkd.search("| makeresults | uebakey", user="ana")
    said = [splunkd.search(f"| {click} once={row['ueba_key']}", user="ana")[0]["message"] for _ in range(2)]
    assert (len(splunkd.kv.collections["ueba_feedback"]), "done before" in said[1]) == (1, True)


@pytest.mark.parametrize(
    ("user", "spl", "message"),
    [
        ("uma", "| uebacases action=update case=c0123456789abcdef status=closed", "lacks the capability"),
        ("uma", "| uebawatch action=add user=carmen reason=x", "lacks the capability"),
        ("uma", "`ueba_events` | head 1 | uebatimeline user=carmen", "lacks the capability"),
        ("ana", "| uebacases action=update case=c0123456789abcdef status=closed", "has no live case"),
        ("ana", "| uebaqueue action=update case=c0123456789abcdef status=closed", "action cannot be"),
        ("ana", "| uebascope user=-", "no user's name"),
        ("ana", "| uebawatch action=add user=carmen", "reason is missing"),
        ("ana", "`ueba_events` | head 1 | uebatimeline user=nobody", "know the user 'nobody'"),
        ("ana", "`ueba_events` | head 1 | uebatimeline", "either user= or case="),
    ],
)
def test_what_cannot_be_done_is_refused_clearly(splunkd, user, spl, message):
    with pytest.raises(SearchFailedError, match=message):
        splunkd.search(spl, user=user)
    assert not splunkd.kv.collections["ueba_feedback"]
