"""What analysts do in the console, through Flask's test client."""

import re

import pyarrow as pa
import pytest

from tests.console.support import INTRUDED, Analyst, new_app
from ueba.alerts.casework import Casework
from ueba.alerts.verdicts import Feedback
from ueba.console import visit
from ueba.console.desk import Desk, Platform
from ueba.console.sources import Files, InMemory, Kept
from ueba.errors import ServiceError
from ueba.events.site import Site
from ueba.files.writing import write_table
from ueba.notes import Notes
from ueba.privacy import Audit

HOSTILE = "../<img src=x onerror=alert(1)>\"{{7*7}}'&#?"
PAGES = ("/", "/?view=all", "/users", "/watchlist", "/verdicts", "/rules", "/summary", "/summary?days=7")


def test_an_intrusion_goes_from_the_queue_through_its_timeline_and_a_hand_over_to_a_verdict(app, ana, desk):
    case = ana.follow(ana.open("/"), INTRUDED)
    assert "Yes. 1 logon from 203.0.113." in case.text and "Brute Force (T1110)" in case.text
    timeline = ana.follow(case, "Timeline")
    assert "failed attempts" in timeline.text and "step unusual alerting" in timeline.values("class")
    assert [(each["who"], each["action"], each["subject"]) for each in Audit(desk.store).entries()] == [
        ("ana", "timeline", INTRUDED)
    ]
    ana.press(timeline, "Save", status="in_progress", owner="bo", notes="The last try got in.")

    bo = Analyst(app, "bo")
    case = bo.follow(bo.follow(bo.open("/"), "Mine"), INTRUDED)
    assert "ana handed it to bo and set it in progress" in case.text and "The last try got in." in case.text
    closed = bo.press(case, "A real incident", notes="Password reset.")
    assert "A real incident, by bo" in closed.text
    (verdict,) = Feedback(desk.store).verdicts()
    assert (verdict["user"], verdict["who"], verdict["notes"]) == (INTRUDED, "bo", "Password reset.")
    assert INTRUDED not in ana.open("/").text and INTRUDED in ana.open("/?view=closed").text
    assert "A real incident1" in ana.open("/summary").text
    ticket = bo.follow(closed, "Export")
    assert "Password reset." in ticket.text and "Brute Force" in ticket.text and not ticket.values("href")
    bo.press(closed, "Undo")
    assert INTRUDED in ana.open("/").text


def test_a_page_left_open_does_not_undo_a_colleagues_change(app, ana, desk):
    stale, bo = ana.case_of(INTRUDED), Analyst(app, "bo")
    bo.press(bo.case_of(INTRUDED), "Take it")
    ana.press(stale, "Save", notes="Asked the user.")
    (state,) = Casework(desk.store).states().values()
    assert (state.status, state.owner, state.notes) == ("in_progress", "bo", ["Asked the user."])


def test_the_later_of_two_verdicts_is_refused_and_keeps_its_note(app, ana):
    stale, bo = ana.case_of(INTRUDED), Analyst(app, "bo")
    bo.press(bo.case_of(INTRUDED), "A real incident")
    refused = ana.press(stale, "Harmless", notes="It was a typo.")
    assert refused.status == 400 and "bo judged this first" in refused.text
    assert "It was a typo." in ana.press(refused, "Save").text.partition("History")[2]


def test_the_queue_is_searched_and_paged_and_a_case_leads_back_to_its_page(ana, monkeypatch):
    assert INTRUDED in ana.open("/?search=T1110").links and "No case matches" in ana.open("/?search=zzz").text
    address = re.search(r"1 logon from (\S+)", ana.case_of(INTRUDED).text)[1]
    assert INTRUDED in ana.open(f"/?search={address}").links
    monkeypatch.setattr(visit, "PER_PAGE", 1)
    second = ana.follow(ana.open("/"), "Next")
    case = ana.open(next(link for link in second.links.values() if link.startswith("/cases/")))
    assert "Page 2 of" in ana.follow(ana.press(case, "Take it"), "Back").text


def test_a_contributor_leads_to_its_own_events(ana):
    whole, own = (ana.follow(ana.case_of(INTRUDED), link) for link in ("Timeline", "num_f_logins"))
    assert 0 < own.source.count('<li class="step') < whole.source.count('<li class="step')
    assert "failed" in own.text.lower() and "email" not in own.text


def test_a_user_has_plots_and_a_timeline_and_can_be_watched(ana):
    user = ana.follow(ana.open("/users"), INTRUDED)
    assert {"Score", "Risk"} <= set(user.values("aria-label"))
    assert ana.follow(user, "Timeline").source.count('class="day"') > 15
    watchlist = ana.press(user, "Watch", reason="After the intrusion")
    assert INTRUDED in watchlist.links and "After the intrusion" in watchlist.text
    assert "Nobody has been added" in ana.press(watchlist, "Remove").text


def test_a_rule_is_tried_before_it_is_saved(ana):
    typed = {"network": "203.0.113.0/24", "group": "everyone", "reason": "Our own scanner"}
    trial = ana.press(ana.open("/rules"), "See what", **typed)
    assert "for everyone would have removed" in trial.text and "Our own scanner" not in ana.open("/rules").text
    saved = ana.press(trial, "Save the rule")
    assert "src in 203.0.113.0/24" in saved.text and "Our own scanner" not in ana.press(saved, "Remove").text
    refused = ana.press(saved, "See what", **{**typed, "network": "all"})
    assert "cannot be 'all'" in refused.text and "Our own scanner" in refused.values("value")


@pytest.mark.parametrize(
    ("path", "status", "sentence"),
    [
        ("/cases/c0", 404, "no such case"),
        ("/findings/u0", 404, "no such finding"),
        ("/user?name=nobody", 404, "knows that user"),
        ("/user", 400, "No user was named"),
        ("/?page=x", 400, "page cannot be"),
        ("/nowhere", 404, "no such page"),
        (f"/user/timeline?name={INTRUDED}&at=soon", 200, "at cannot be"),
    ],
)
def test_a_bad_address_gets_a_sentence(ana, path, status, sentence):
    page = ana.open(path)
    assert page.status == status and sentence in page.text


def test_users_text_stays_text_and_nothing_is_fetched(desk):
    rows = [{**row, "user": row["user"].replace(INTRUDED, HOSTILE)} for row in desk.source.read().to_pylist()]
    desk.source = InMemory(pa.Table.from_pylist(rows))
    ana = Analyst(new_app(desk), HOSTILE)
    case = ana.press(ana.case_of(HOSTILE), "A real incident", notes=HOSTILE, owner=HOSTILE)
    user = ana.open(next(link for link in case.links.values() if link.startswith("/user?")))
    ana.press(user, "Watch", reason=HOSTILE)
    for page in (case, user, ana.follow(case, "Export"), *map(ana.open, PAGES)):
        assert page.status == 200 and HOSTILE in page.text
        assert not {"img", "script"} & set(dict(page.tags)) and not page.values("src")
        assert all(link.startswith(("/", "?")) for link in page.values("href"))


def test_a_case_can_be_worked_while_its_events_cannot_be_had(desk):
    def failing(*_):
        raise ServiceError("The platform is down; try again.")

    ana = Analyst(new_app(desk))
    for desk.platform, sentence in [(Platform("m", failing), "platform is down"), (None, "--events and --model")]:
        page = ana.follow(ana.case_of(INTRUDED), "Timeline")
        assert sentence in page.text and "Saved." in ana.press(page, "Save", notes="Later.").text


def test_files_are_read_again_when_they_change(desk, tmp_path):
    rows, path = desk.source.read(), tmp_path / "scored.csv"
    write_table(rows[:0], path)
    desk.source = Files([str(path)], Notes())
    ana = Analyst(new_app(desk))
    assert "no cases yet" in ana.open("/").text
    write_table(rows, path)
    assert "A real incident, by ana" in ana.press(ana.case_of(INTRUDED), "A real incident").text
    assert "failed attempts" in ana.follow(ana.case_of(INTRUDED), "Timeline").text
    path.unlink()
    assert "There is no file" in ana.open("/").text


def test_every_page_opens_on_an_empty_store(desk):
    ana = Analyst(new_app(Desk(desk.store, Kept(desk.store), Site)))
    assert [ana.open(path).status for path in (*PAGES, f"/user?name={INTRUDED}")] == [200] * (len(PAGES) + 1)


def test_a_services_crowd_opens_with_the_members_who_did_not_alert(desk):
    kept, queue = Kept(desk.store), desk.loaded().queue
    (alert,) = queue.at([next(case.lead for case in queue.cases if INTRUDED in case.users)])
    kept.keep(alert.row)
    kept.members.put(alert.text("ueba_case"), {"kept": 1, "scores": {INTRUDED: alert.score, "swept.up": 0.75}})
    desk.source = kept
    ana = Analyst(new_app(desk))
    case = ana.case_of(f"{INTRUDED} and 1 more")
    assert "Also in this case: swept.up" in case.text and "Yes. 1 logon from" in case.text
    assert "failed attempts" in ana.follow(case, "Timeline").text and "1 case" in ana.follow(case, "swept.up").text
    assert {ana.open(path).status for path in PAGES} == {200}
    assert ana.press(ana.open("/rules"), "See what", signal="x", up_to="1", group="it", reason="y").status == 200
