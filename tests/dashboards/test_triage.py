"""Working down the queue, quickly."""

from tests.dashboards.site import verdicts


def test_a_typed_note_needs_no_enter_stays_text_and_is_used_once(splunkd, window):
    note, page = 'see \\ "this" $data$ | delete', window(splunkd)
    page.open("ueba_triage")
    page.click("queue", "=1+1")
    page.type("notes", note)
    page.click("choices", "True positive")
    assert note in page.text("standing")
    page.click("queue", "<!channel>")
    page.click("choices", "True positive")
    assert verdicts(splunkd, "user", "notes") == [("=1+1", note), ("<!channel>", "")]
    assert "=1+1" not in page.text("queue") and "<!channel>" not in page.text("queue")
    assert not page.failures


def test_a_quick_verdict_goes_to_the_case_that_was_clicked_last(splunkd, window):
    page = window(splunkd)
    page.open("ueba_triage")
    page.click("queue", "=1+1")
    with page.busy():
        page.click("queue", "<!channel>")
        page.click("choices", "Benign")
    assert verdicts(splunkd, "user") == [("<!channel>",)]


def test_a_verdict_keeps_the_page_and_no_page_is_past_the_last(splunkd, window):
    page = window(splunkd)
    page.open("ueba_triage")
    page.enter("page", "2")
    page.click("queue", "10 of 10")
    page.click("choices", "Benign")
    assert "9 of 9" in page.text("queue") and "1 of 9" not in page.text("queue")
    page.enter("page", "5")
    assert "9 of 9" in page.text("queue")


def test_a_true_positive_lowers_no_rank(splunkd, window):
    page = window(splunkd)
    page.open("ueba_entity")
    riskiest = page.text("riskiest")
    page.open("ueba_triage", show="all")
    page.click("queue", "2 of 10")
    page.click("choices", "True positive")
    ((user,),) = verdicts(splunkd, "user")
    assert f"{user}\n2026-04-07 00:00\n2 of 10" in page.text("queue")
    page.open("ueba_entity")
    assert page.text("riskiest") == riskiest and user in riskiest
