"""What analysts do on the dashboards."""

import pytest

from tests.dashboards.site import INCIDENT, NEW_HOST, ODD_NAMES, run_link, tokens_of, verdicts
from tests.splunk.double.syntax import SearchFailedError


def test_a_verdict_takes_two_clicks_and_does_not_pass_to_the_next_alert(splunkd, window):
    page = window(splunkd)
    page.open("ueba_triage")
    page.click("queue", "=1+1")
    assert verdicts(splunkd) == []
    page.click("choices", "True positive")
    assert "=1+1" not in page.text("queue")
    assert "True positive, by ana" in page.text("standing")
    page.click("queue", "<!channel>")
    assert verdicts(splunkd) == [("=1+1", "true_positive", "ana")]
    assert not page.text("standing")
    assert not page.failures


def test_a_reload_writes_nothing_even_after_a_colleague_has_undone_the_verdict(splunkd, window):
    page, colleague = window(splunkd), window(splunkd, "max")
    page.open("ueba_triage")
    page.click("queue", "=1+1")
    page.click("choices", "Behaviour change")
    (verdict,) = splunkd.search("| uebafeedback action=list")
    colleague.open("ueba_triage", alert=verdict["ueba_id"], show="all")
    assert "Verdict: Behaviour change" in colleague.text("queue")
    colleague.click("standing", "by ana")
    page.reload()
    assert verdicts(splunkd) == []

    page.click("choices", "Behaviour change")
    colleague.reload()
    assert verdicts(splunkd) == [("=1+1", "fp_behaviour_change", "ana")]
    assert not page.failures + colleague.failures


@pytest.mark.parametrize("key", ["made-up", "a colleague's"])
def test_a_link_gives_no_verdict_and_declares_no_incident(splunkd, window, key):
    if key != "made-up":
        key = splunkd.search("| makeresults | uebakey", user="max")[0]["ueba_key"]
    alert, page = splunkd.search("`ueba_alerts(live)`")[0]["ueba_id"], window(splunkd)
    page.open("ueba_triage", give_id=alert, give_verdict="benign", give_notes="-", give_key=key)
    incident = {f"declare_{name}": value for name, value in INCIDENT.items()}
    page.open("ueba_health", **incident, declare_data="live", declare_key=key)
    assert splunkd.kv.collections["ueba_feedback"] == {}


def test_a_search_that_splunk_runs_unasked_cannot_fetch_a_key_for_itself(splunkd):
    key = splunkd.search("| makeresults | uebakey", user="ana")[0]["ueba_key"]
    alert = splunkd.search("`ueba_alerts(live)`")[0]["ueba_id"]
    rows = '`ueba_alert_revisions(live)` [| makeresults | eval search="user=*" | table search]'
    with pytest.raises(SearchFailedError, match="came from no click"):
        splunkd.search(f"{rows} | uebaclick id={alert} verdict=benign once={key}", user="ana")
    with pytest.raises(SearchFailedError, match="subsearch"):
        splunkd.search("| makeresults | uebakey", user="ana", sid="subsearch_1.1")


def test_a_failed_verdict_is_shown_with_a_way_to_its_cause_and_can_be_given_again(splunkd, window, monkeypatch):
    page = window(splunkd)
    page.open("ueba_triage")
    page.click("queue", "=1+1")
    with monkeypatch.context() as outage:
        outage.delitem(splunkd.kv.collections, "ueba_feedback")
        page.click("choices", "Known exception")
        with pytest.raises(SearchFailedError, match="KV store"):
            run_link(splunkd, page.follow("give_failed", "was not recorded"))
    assert verdicts(splunkd) == []
    page.click("choices", "Known exception")
    assert verdicts(splunkd) == [("=1+1", "fp_known_exception", "ana")]
    assert not page.text("give_failed")


@pytest.mark.parametrize("name", ODD_NAMES)
def test_a_name_stays_text_from_the_queue_to_the_raw_events(name, splunkd, window):
    page = window(splunkd)
    page.open("ueba_triage")
    page.click("queue", name)
    assert {event["user"] for event in run_link(splunkd, page.follow("why", "_count"))} == {name}
    page.open("ueba_case", **tokens_of(page.follow("alert", name)))
    assert [other for other in ODD_NAMES if other in page.text("timeline")] == [name]
    page.open("ueba_entity", **tokens_of(page.follow("members", name)))
    assert [other for other in ODD_NAMES if other in page.text("profile")] == [name]
    assert NEW_HOST in page.text("firsts") and "ws-" not in page.text("firsts")
    assert not page.failures


def test_an_incident_is_declared_by_a_click_and_withdrawn_for_good(splunkd, window):
    page = window(splunkd)
    page.open("ueba_health", **INCIDENT)
    assert INCIDENT["name"] not in page.text("incidents")
    page.click("draft", "Declare")
    page.click("incidents", INCIDENT["name"])
    page.reload()
    assert splunkd.search("| uebafeedback action=incidents") == []
    assert not page.failures


def test_an_incident_with_an_unreadable_time_is_shown_as_refused(splunkd, window):
    page = window(splunkd)
    page.open("ueba_health", **{**INCIDENT, "end": "soon"})
    page.click("draft", "Declare")
    with pytest.raises(SearchFailedError, match="The option end cannot be 'soon'"):
        run_link(splunkd, page.follow("declare_failed", "was not declared"))
