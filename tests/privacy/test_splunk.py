"""The Splunk app's schedule under masking, and erasure from all that it keeps."""

import json
from contextlib import contextmanager
from copy import deepcopy
from functools import cache

import pytest

from tests.notify.doubles import WebhookDouble
from tests.privacy.company import ALIAS, NAMES, START
from tests.privacy.search import names_in, traces_in
from tests.splunk.company import windows_event
from tests.splunk.double.scheduler import Scheduler
from tests.splunk.double.splunkd import Splunkd
from tests.splunk.double.syntax import SearchFailedError
from tests.splunk.test_investigating import FAILURES, add_company, store_of
from ueba.options import DAY, HOUR
from ueba.privacy import Audit, row_name

EVERYONE, HERS = [*NAMES, ALIAS], ["annika", ALIAS]
STARTED = START + 27 * DAY + HOUR  # just before the attack on annika
SCORING = ("UEBA - Score windows", "UEBA - Score events")
SID = "S-1-5-21-1-2-3-1104"
BEGIN = "| uebasetup action=start readers=user,power"


def her_morning(time):
    """A logon with her SID, a lease to her laptop, and later events that have only her address or SID."""
    logon = {**windows_event(int(time), 4624, time, "annika-laptop"), "TargetUserName": "annika"}
    logon.update(TargetUserSid=SID, IpAddress="10.9.9.9")
    lease = "Feb  1 01:00:00 gate dhcpd[7]: DHCPACK on 10.9.9.8 to 02:00:00:00:00:09 (annika-laptop) via eth0"
    visit = {"_time": time + 2 * HOUR, "activity": "web", "src": "10.9.9.9", "url_domain": "clinic.example"}
    script = {**windows_event(int(time) + 1, 4104, time + 2 * HOUR, "ws1"), "UserID": SID}
    return [logon, script, {"tag": ["network", "session", "dhcp"], "_raw": lease, "_time": time}, visit]


def run(splunkd, at, names=SCORING):
    """Returns all that the searches gave and said."""
    splunkd.now = at
    return [(splunkd.run_saved(name, scheduled=True), splunkd.messages) for name in names]


@cache
def _scheduled(mask):
    with Splunkd(now=STARTED) as splunkd:
        add_company(splunkd)
        splunkd.indexes.add("main", her_morning(STARTED + HOUR))
        for macro in ("ueba_window_training", "ueba_event_training"):
            splunkd.configure("macros", macro, {"definition": "detectors=profile"})
        splunkd.search(f"| uebasite mask={mask}")
        splunkd.said = [splunkd.search(BEGIN, latest="now"), splunkd.messages, run(splunkd, STARTED + 12 * HOUR)]
        return splunkd


@contextmanager
def scheduled(mask):
    made = _scheduled(mask)
    with Splunkd(now=made.now) as splunkd:
        splunkd.local, splunkd.kv.collections, splunkd.said = deepcopy((made.local, made.kv.collections, made.said))
        splunkd.indexes.events = {name: list(events) for name, events in made.indexes.events.items()}
        yield splunkd


@pytest.fixture
def masked():
    with scheduled(True) as splunkd:
        yield splunkd


def her_alert(splunkd):
    name = row_name(store_of(splunkd), "annika")
    return splunkd.search(f"`ueba_alerts(live)` | search user={name} ueba_level=window", user="ana")[0]


def notify(splunkd):
    with WebhookDouble() as hook:
        rows, settings = splunkd.run_saved("UEBA - Notify"), {"action.ueba_webhook.param.url": hook.url}
        assert rows and Scheduler(splunkd).run_action("ueba_webhook", rows, settings)[0] == 0
        return rows, hook.received


def everything(splunkd):
    """All that is shown, sent or indexed, as an analyst and an investigator work on a case."""
    alert, said = her_alert(splunkd), [splunkd.said, notify(splunkd)]
    for user, spl in (
        ("ana", f"`ueba_alerts(live)` | uebafeedback id={alert['ueba_id']} verdict=true_positive"),
        ("ana", f"| uebacases action=update case={alert['ueba_case']} owner=ivy"),
        ("ana", f"| uebawatch action=add user={alert['user']} reason=Attacked"),
        ("ana", "`ueba_case_rows(live)` | uebacases"),
        ("ana", "`ueba_scores(live)` | uebainsights view=firsts"),
        ("ana", "`ueba_features` | uebascore model=windows | uebaexplain model=windows"),
        ("ana", "| uebahealth"),
        (
            "ivy",
            f"`ueba_events` [| uebascope case={alert['ueba_case']} why=x] | uebatimeline case={alert['ueba_case']}",
        ),
        ("ivy", "`ueba_events` | uebainspect"),
        ("ivy", f"| uebafeedback action=declare name=x responders=annika start={START} end={START + DAY}"),
        ("max", "`ueba_alerts(live)` | uebarules action=add user=annika value=dest=annika-laptop reason=x"),
        ("max", "| uebaaudit"),
    ):
        said += [splunkd.search(spl, latest=splunkd.now, user=user), splunkd.messages]
    return str([said, splunkd.indexes.events["ueba"]])


def test_no_output_and_nothing_stored_holds_a_name(masked):
    assert not names_in(everything(masked), EVERYONE)
    assert not traces_in(store_of(masked), EVERYONE, with_key=False)
    kept = {key.split("/")[0] for key in traces_in(store_of(masked), EVERYONE)}
    assert kept == {"checkpoints", "names", "settings"}  # encrypted


@pytest.mark.parametrize("mask", [pytest.param(False, marks=pytest.mark.slow), True])
def test_an_alert_s_search_finds_the_events_under_an_alias(mask):
    with scheduled(mask) as splunkd:
        found = splunkd.search(her_alert(splunkd)["ueba_search"], user="ivy")
        assert sum(event.get("user") == f"{ALIAS}@corp.example" for event in found) == FAILURES
        assert [entry["action"] for entry in Audit(store_of(splunkd)).entries()] == ["set", *["search"] * mask]


@pytest.mark.parametrize("mask", [pytest.param(False, marks=pytest.mark.slow), True])
def test_an_erased_person_is_nowhere_in_the_store_and_the_schedule_does_not_bring_them_back(mask):
    with scheduled(mask) as splunkd:
        store = store_of(splunkd)
        hers = [*HERS, row_name(store, "annika")]
        assert mask or names_in(everything(splunkd), HERS)
        before = deepcopy(splunkd.kv.collections)
        places = {row["kept_in"] for row in splunkd.search("| uebaerase user=annika")}
        assert {"alerts", "settings", "checkpoint scheduled_events of the model events"} <= places
        assert splunkd.kv.collections == before

        steps = splunkd.search("| uebaerase user=annika yes=true")
        assert not traces_in(store, hers)
        assert splunkd.search(steps[-2]["spl"].removesuffix("| delete"))

        splunkd.indexes.events["ueba"].clear()
        morning = STARTED + DAY
        earlier = {"_time": morning - 3 * HOUR, "user": "esther", "activity": "logon", "src": "10.9.9.9"}
        splunkd.indexes.add("main", [earlier, *her_morning(morning)])
        splunkd.search("index=staff | table user group email manager | uebasite table=people")
        run(splunkd, morning + HOUR)
        run(splunkd, morning + 28 * HOUR, SCORING[:1])
        new = json.dumps(splunkd.indexes.events["ueba"])
        assert row_name(store, "carmen") in new and not names_in(new, [*hers, "clinic", SID.lower()])
        assert not traces_in(store, hers)


def test_revealing_needs_a_right_and_a_reason_and_is_audited(masked):
    name = her_alert(masked)["user"]
    assert masked.search(f"| uebareveal name={name} why=Agreed", user="ivy")[0]["name"] == "annika"
    (entry,) = masked.search("| uebaaudit | search action=reveal", user="max")
    assert (entry["who"], entry["subject"], entry["why"]) == ("ivy", name, "Agreed")


@pytest.mark.parametrize(
    ("user", "spl", "message"),
    [
        ("ana", "| uebareveal name=user-bkxtrmqdwzph why=x", "role ueba_investigator"),
        ("ana", "`ueba_events` | head 1 | uebafeatures", "Masking is on.*use stored rows"),
        ("ana", "`ueba_events` | head 1 | uebatimeline user=user-bkxtrmqdwzph", "Masking is on"),
        ("ana", "| uebascope user=user-bkxtrmqdwzph why=x", "Masking is on"),
        ("ana", "| uebawatch action=add user=annika reason=x", "Masking is on"),
        ("ivy", '| uebareveal name=user-bkxtrmqdwzph why=" "', "needs a reason"),
        ("ivy", "| uebascope user=user-bkxtrmqdwzph", "give a reason"),
        ("ivy", "| uebaaudit", "role ueba_admin"),
        ("max", "| uebasite mask=false", "edit_ueba_privacy"),
        ("max", "| uebaprivacy retention=30", "edit_ueba_privacy"),
        ("max", "| uebaexclude user=annika", "edit_ueba_privacy"),
        ("max", "| uebaerase user=annika yes=true", "edit_ueba_privacy"),
    ],
)
def test_a_missing_right_or_reason_is_told_and_nothing_moves(masked, user, spl, message):
    before = deepcopy(masked.kv.collections)
    with pytest.raises(SearchFailedError, match=message):
        masked.search(spl, user=user)
    assert masked.kv.collections == before


def test_someone_is_excluded_by_an_alias_and_included_again(masked):
    def users():
        return len(masked.search("`ueba_events` | uebafeatures", START, START + DAY))

    masked.search(f"| uebaexclude user={ALIAS}@corp.example why=Council")
    (entry,) = masked.search("| uebaexclude")
    assert (entry["user"], users()) == (row_name(store_of(masked), "annika"), len(NAMES) - 1)
    masked.search(f"| uebaexclude user={entry['id']} undo=true")
    assert users() == len(NAMES)


def test_retention_is_applied_when_it_is_set(masked):
    store = store_of(masked)
    store.records("audit").put("old", {"when": 1.0, "who": "ivy", "action": "reveal", "subject": "", "why": ""})
    shown = masked.search("| uebaprivacy retention=365 audit_retention=730")
    assert [row["value"] for row in shown] == ["on", "none", "365", "730"]
    assert {entry["action"] for entry in Audit(store).entries()} == {"set"}
    run(masked, masked.now + HOUR, SCORING[:1])


@pytest.mark.slow
def test_a_running_site_switches_masking_on():
    with scheduled(False) as splunkd:
        splunkd.search("| uebasite mask=true")
        assert "action=start" in str(splunkd.messages)
        splunkd.now = switched = splunkd.now + HOUR
        splunkd.search(BEGIN, latest="now")
        said = run(splunkd, splunkd.now + DAY, [*SCORING, "UEBA - Train windows"])
        new = [row for _, indexed, row in splunkd.indexes.events["ueba"] if indexed >= switched]
        assert new and not names_in(str([said, new]), EVERYONE)
        kept = {key.split("/")[0] for key in traces_in(store_of(splunkd), EVERYONE, with_key=False)}
        assert kept == {"models", "alerts"}  # earlier versions, and the last three weeks' alerts
