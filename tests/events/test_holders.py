"""An event goes to the right person, though it names only a guest's prefix, a SID, an address or a host."""

import pytest

from tests.events.support import NOON, normalise, said, table, users_of
from ueba.events.normalise import Normaliser
from ueba.events.site import Site
from ueba.notes import Notes
from ueba.options import HOUR

LEASES = """
[leases]
when = { assigned = true }
fields = { assigned = ["given"], device = ["client"], user = ["who"], activity = ["who => logon", "=> lease"] }
"""


def logon(hour, user, src="10.0.0.5", **fields):
    return {"_time": NOON + hour * HOUR, "user": user, "activity": "logon", "src": src, **fields}


def lease(hour, **party):
    return {"_time": NOON + hour * HOUR, "given": "10.0.0.5", **party}


def holders(known, hours, **place):
    """Of a web request in each of these hours, whichever comes first in the input."""
    requests = [{"_time": NOON + hour * HOUR, "activity": "web", **(place or {"src": "10.0.0.5"})} for hour in hours]
    found = []
    for batches in ([known, requests], [requests + known[::-1]]):
        events = normalise(map(table, batches), Site(mappings=[LEASES]))
        by_hour = {(event["_time"] - NOON) / HOUR: event["user"] for event in events if event["activity"] == "web"}
        found.append([by_hour.get(hour) for hour in hours])
    assert found[0] == found[1]
    return found[0]


def test_an_address_is_held_from_a_logon_until_anothers_or_for_a_day():
    assert holders([logon(0, "ann"), logon(5, "bo")], [-1, 1, 6, 28, 30]) == [None, "ann", "bo", "bo", None]


def test_a_failed_logon_claims_nothing():
    assert holders([logon(0, "ann"), logon(2, "bo", action="failure")], [3]) == ["ann"]


@pytest.mark.parametrize("logons", [[(0, "ann"), (0.5, "bo")], [(0, "ann"), (2, "bo"), (4, "ann")]])
def test_a_shared_address_goes_to_nobody(logons):
    assert holders([logon(*each) for each in logons], [0.2, 3, 5]) == [None] * 3


def test_a_vpn_hands_an_address_over_at_once():
    assert holders([lease(0, who="ann"), lease(0.2, who="bo")], [0.1, 0.3]) == ["ann", "bo"]


def test_a_lease_leads_to_the_user_of_its_host_and_ends_earlier_claims():
    at_hosts = [logon(0, user, None, dest=f"{user}-pc.corp.example", logon_type="2") for user in ("ann", "bo")]
    known = [*at_hosts, lease(0, client="ann-pc"), logon(0.5, "ann"), lease(2, client="BO-PC"), lease(4, client="tv")]
    assert holders(known, [0.2, 1, 3, 5]) == ["ann", "ann", "bo", None]


def test_a_host_is_held_by_whoever_sits_at_it():
    known = [logon(0, "ann", dest="ws1"), logon(0.5, "admin", "10.0.0.9", dest="ws1", logon_type="3")]
    assert holders(known, [1], dest="ws1") == holders(known, [1], device="WS1.corp.example") == ["ann"]


def test_two_spellings_of_one_person_do_not_make_an_address_shared():
    assert holders([logon(0, "CORP\\ann"), logon(0.1, "ann")], [1]) == ["ann"]


def test_events_with_no_holder_are_counted():
    notes = Notes()
    normalise([table([logon(0, "ann"), {"_time": NOON, "activity": "web", "src": "10.0.0.6"}])], notes=notes)
    assert "no one person held their address or host: 1" in said(notes)


def test_a_guest_has_one_name():
    names = [
        "ann_home.example#EXT#@corp.onmicrosoft.com",
        "urn:spo:guest#ann@home.example",
        "live.com#ann@home.example",
    ]
    assert set(users_of([*names, "i:0#.f|membership|ann@home.example"])) == {"ann@home.example"}


def test_a_built_in_account_is_known_by_its_sid_in_any_language():
    accounts = {"SISTEMA": "S-1-5-18", "ЛОКАЛЬНАЯ СЛУЖБА": "S-1-5-19", "ann": "S-1-0-0"}
    rows = [
        {"_time": NOON, "EventCode": "4624", "TargetUserName": name, "TargetUserSid": sid}
        for name, sid in accounts.items()
    ]
    assert [event["user"] for event in normalise([table(rows)])] == ["ann"]


@pytest.mark.parametrize(
    ("target", "outside"),
    [("smtp:bo@corp.example", None), ("bo@eu.corp.example;Bo", None), ("bo@corp.example;x@evilcorp.example", True)],
)
def test_a_target_is_outside_unless_it_shares_a_domain_with_the_site_or_the_actor(target, outside):
    for user, site in (("ann@corp.example", Site()), ("ann", Site(domains=["corp.example"]))):
        [event] = normalise([table([logon(0, user, target_user=target)])], site)
        assert event.get("outside") == outside


def test_a_service_can_hand_on_who_holds_what():
    first, second = Normaliser(Site(), Notes()), Normaliser(Site(), Notes())
    first(table([logon(-100, "bo", "10.0.0.6"), *(logon(minute / 60, "ann") for minute in range(50))]))
    second.holders.absorb(recent := first.holders.recent())
    second(table([{"_time": NOON + 3 * HOUR, "activity": "web", "src": "10.0.0.5"}]))
    second.finish()
    assert len(recent) == 2 and second.held_back()[0]["user"].to_pylist() == ["ann"]
