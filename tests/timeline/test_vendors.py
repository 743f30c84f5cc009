"""Timelines of attacks in the vendors' own formats."""

from unittest.mock import patch

import pytest

from tests.engine.support import new_engine
from ueba.evaluation.days import between
from ueba.simulate.audit.company import AuditedCompany
from ueba.simulate.audit.records import declared
from ueba.simulate.rows import feature_rows
from ueba.timeline import period_of, timeline


@pytest.fixture(scope="module")
def story():
    stories = {kind: declared("stories")[kind] for kind in ("failures_before_success", "forwarding_outside")}
    with patch("ueba.simulate.audit.company.declared", {"stories": stories, "routine": declared("routine")}.get):
        company, engine = AuditedCompany(15, 45), new_engine()
    engine.train(between(feature_rows(company), end=company.train_until), "m", detectors=["profile"])
    site, batches = company.site(), list(company.batches())[29:]

    def told(kind):
        planted = next(row for row in company.truth.to_pylist() if row["attack"] and row["kind"] == kind)
        period = period_of(site, planted["user"], planted["first_time"])
        found = timeline(engine, "m", batches, site, planted["user"], *period, signal=kind)
        assert all(planted["first_time"] <= step.time <= planted["last_time"] for step in found.steps)
        return found.table().to_pylist()

    return told


def test_guesses_lead_to_the_intruders_logon_and_not_the_owners(story):
    guesses, entry = story("failures_before_success")
    assert guesses["words"].startswith("Failed to log on 25 times") and entry["words"].startswith("Logged on once")
    assert guesses["words"].rpartition("from ")[2] == entry["words"].rpartition("from ")[2]


def test_a_forwarding_rule_says_where_to(story):
    [rule] = story("forwarding_outside")
    assert "New-InboxRule" in rule["words"] and "for archive@freemail.example" in rule["words"]
    assert rule["usual"].startswith("Never before")
