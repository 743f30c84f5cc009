"""Faults that users of similar tools reported."""

import pytest

from tests.events.support import NOON, features, said, table
from ueba.events.site import Site
from ueba.notes import Notes

SPELLINGS = ["CORP\\JDoe", "jdoe@corp.example", "JDOE", "LAB\\jdoe"]
SITES = {
    "learned": Site(),
    "option": Site(domains=["corp.example"]),
    "aliases": Site(people=table([{"user": "jdoe", "aliases": "CORP\\jdoe;jdoe@corp.example"}])),
    "mail column": Site(people=table([{"sAMAccountName": "JDoe", "mail": "jdoe@corp.example"}])),
}


@pytest.mark.parametrize("site", SITES.values(), ids=SITES)
@pytest.mark.parametrize("step", [1, -1])
def test_two_spellings_of_one_person(site, step):
    batches = [table([{"_time": NOON, "user": name, "activity": "logon"}]) for name in SPELLINGS[::step]]
    assert {row["user"]: row["num_logins"] for row in features(batches, site)} == {"jdoe": 3, "lab\\jdoe": 1}


def test_placeholder_names():
    accounts = [
        (["-", "alice"], "ws1"),
        (["-", "SYSTEM"], "ws1"),
        (["-", "SYSTEM"], "ws2"),
        (["WS1$"], "ws1"),
        ([""], "ws1"),
    ]
    events = [
        {"_time": NOON, "EventCode": 4624, "Account_Name": names, "ComputerName": host} for names, host in accounts
    ]
    notes = Notes()
    assert [(row["user"], row["num_logins"]) for row in features([table(events)], notes=notes)] == [("alice", 1)]
    assert "unattributed because they name no user: 1" in said(notes)
    assert "machine's or built in: 3" in said(notes)
