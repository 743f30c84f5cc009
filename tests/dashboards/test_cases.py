"""Investigating a case, handing it over, and watching someone."""

import pytest

from tests.dashboards.site import ATTACKER, ODD_NAMES, VICTIM, case_of, run_link, tokens_of, verdicts
from tests.splunk.double.syntax import SearchFailedError


def test_an_intrusion_goes_from_the_queue_through_its_timeline_and_a_hand_over_to_a_verdict(splunkd, window):
    ana, colleague = window(splunkd), window(splunkd, "max")
    ana.open("ueba_triage")
    ana.click("queue", VICTIM)
    case = tokens_of(ana.follow("alert", VICTIM))
    ana.open("ueba_case", **case)
    assert ATTACKER in ana.text("story") and "Open, owned by nobody" in ana.text("story")
    assert 0 < ana.text("timeline").index("117") < ana.text("timeline").index("payroll-db")
    failures = run_link(splunkd, ana.follow("why", "num_f_logins"))
    assert len(failures) == 117 and all(ATTACKER in each["words"] for each in failures)
    ana.type("owner", "max")
    ana.type("notes", "They reached payroll")
    ana.click("pass", "Hand over")
    assert "owned by max" in ana.text("story")

    colleague.open("ueba_triage", words="max")
    colleague.click("queue", "1 of 1")
    assert tokens_of(colleague.follow("alert", VICTIM)) == case
    colleague.open("ueba_case", **case)
    assert "ana handed it to max\nThey reached payroll" in colleague.text("history")
    colleague.click("statuses", "Start work")
    assert "In progress, owned by max" in colleague.text("story")
    colleague.type("notes", "Password reset")
    colleague.click("choices", "True positive")
    assert "Closed as true positive" in colleague.text("story")
    assert verdicts(splunkd, "user", "who", "notes") == [(VICTIM, "max", "Password reset")]
    colleague.open("ueba_summary")
    assert "True positive 1" in " ".join(colleague.text("outcomes").split())
    assert not ana.failures + colleague.failures


def test_notes_and_owners_stay_text_and_a_reload_repeats_nothing(splunkd, window):
    case, page = case_of(splunkd, ODD_NAMES[-1]), window(splunkd)
    page.open("ueba_case", case=case)
    page.type("notes", ODD_NAMES[0])
    page.click("add", "Add the note")
    page.type("owner", ODD_NAMES[-1])
    page.click("pass", "Hand over")
    page.reload()
    assert [(each["did"], each.get("notes")) for each in splunkd.search(f"| uebacases action=history case={case}")] == [
        ("added a note", ODD_NAMES[0]),
        (f"handed it to {ODD_NAMES[-1]}", None),
    ]
    assert not page.failures


def test_a_link_changes_no_case_and_watches_nobody(splunkd, window):
    key = splunkd.search("| makeresults | uebakey", user="max")[0]["ueba_key"]
    case, page = case_of(splunkd, VICTIM), window(splunkd)
    change = {"data": "live", "case": case, "notes": "x", "key": key}
    tokens = {f"{write}_{name}": value for write in ("note", "hand", "move") for name, value in change.items()}
    page.open("ueba_case", case=case, hand_owner="max", move_status="closed", **tokens)
    page.open("ueba_watchlist", add_data="live", add_user=VICTIM, add_reason="x", add_days="3", add_key=key)
    assert splunkd.kv.collections["ueba_feedback"] == {}
    assert sum("no click of yours" in failure for failure in page.failures) == 4


def test_someone_is_watched_only_with_a_reason_and_removed_for_good(splunkd, window):
    page = window(splunkd)
    page.open("ueba_watchlist")
    page.type("user", ODD_NAMES[0])
    page.click("draft", "Watch them")
    with pytest.raises(SearchFailedError, match="reason"):
        run_link(splunkd, page.follow("add_failed", "were not added"))
    page.type("reason", ODD_NAMES[-1])
    page.click("draft", "Watch them")
    assert ODD_NAMES[0] in page.text("watched") and ODD_NAMES[-1] in page.text("watched")
    page.click("watched", "Remove")
    page.reload()
    assert splunkd.search("| uebawatch") == []
