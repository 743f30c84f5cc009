import html
import re
import shutil
from urllib.parse import urlencode

import pytest
import urllib3

from tests.graylog.company import LIVE, UNTIL, between, once, publish, service
from tests.graylog.double import TOKEN
from tests.graylog.opensearch import wait_for
from tests.store.servers import free_port
from ueba.alerts.verdicts import Feedback
from ueba.graylog import analysts
from ueba.graylog.monitoring import Monitor
from ueba.graylog.page import Page
from ueba.graylog.settings import load
from ueba.graylog.web import serving
from ueba.options import DAY
from ueba.store.locations import default_store

USER = LIVE["user"][0].as_py()
MARKUP = "<script>alert(1)</script>"


def odd_day(day, user=USER):
    usual = between(LIVE, UNTIL + day * DAY, UNTIL + (day + 1) * DAY).to_pylist()
    return usual + [{"_time": usual[0]["_time"], "user": user, "activity": "usb"}] * 60


def verdicts():
    return [(each["verdict"], each["who"], each["notes"]) for each in Feedback(default_store()).verdicts()]


class Visitor:
    def __init__(self, link):
        self.link, self.cookie = link, 'theirs={"a": b}'

    def open(self):
        return urllib3.request("GET", self.link, headers={"Cookie": self.cookie})

    def post(self, **form):
        reply = urllib3.request(
            "POST", self.link, body=urlencode(form), headers={"Cookie": self.cookie}, redirect=False
        )
        self.cookie += "; " + reply.headers.get("Set-Cookie", "").partition(";")[0]
        return reply

    def sign_in(self):
        assert self.post(user="ana", password="secret").status == 303
        return re.search(r'name="proof" value="(.*?)"', self.open().data.decode())[1]


@pytest.fixture
def visitor(graylog, gelf_input):
    publish("window")
    graylog.add(odd_day(0, MARKUP))
    settings = load(None, {"url": graylog.url, "listen": f"127.0.0.1:{free_port()}"})
    assert once(graylog, gelf_input, "--page-url", settings.page_url) == 0
    allowed = analysts.Analysts(graylog.url, None, settings.analyst_roles)
    with serving(settings.listen, Monitor("m", 60), Page(settings, default_store()), allowed):
        yield Visitor(next(each["_ueba_link"] for each in gelf_input.messages if each["_user"] == MARKUP))


def test_a_verdict_is_recorded_under_the_analysts_name_and_can_be_undone(visitor):
    proof = visitor.sign_in()
    assert visitor.post(action="true_positive", notes=MARKUP, proof=proof, who="rex").status == 303
    assert verdicts() == [("true_positive", "ana", MARKUP)]
    page = visitor.open().data.decode()
    assert MARKUP not in page
    assert page.count(html.escape(MARKUP)) == 3
    visitor.post(action="undo", proof=proof)
    assert verdicts() == []


def test_without_an_analyst_nothing_is_shown_or_changed(visitor):
    assert b"USB" not in visitor.open().data
    for user, password in [("ana", "wrong"), ("rex", "secret"), (TOKEN, "token"), ("ana:secret", ""), ("", "x")]:
        assert visitor.post(user=user, password=password).status == 403
    assert visitor.post(action="true_positive").status == 403
    assert verdicts() == []


def test_a_link_or_another_sites_form_changes_nothing(visitor):
    proof = visitor.sign_in()
    assert visitor.post(action="true_positive", proof="güess").status == 403
    visitor.link += f"?action=true_positive&proof={proof}"
    assert b"USB" in visitor.open().data
    assert verdicts() == []


def test_a_session_ends(visitor, monkeypatch):
    proof = visitor.sign_in()
    visitor.post(action="sign_out", proof=proof)
    assert visitor.post(action="true_positive", proof=proof).status == 403
    visitor.cookie = ""
    proof = visitor.sign_in()
    monkeypatch.setattr(analysts, "SESSION_SECONDS", -1)
    assert visitor.post(action="true_positive", proof=proof).status == 403


def test_bad_requests_get_a_sentence(visitor):
    proof = visitor.sign_in()
    assert b"There is no verdict" in visitor.post(action="maybe", proof=proof).data
    visitor.link += "0"
    assert b"no such finding" in visitor.open().data
    assert b"no such finding" in visitor.post(action="true_positive", proof=proof).data


@pytest.mark.slow
def test_a_verdict_given_in_a_browser_changes_the_next_score(graylog, gelf_input, tmp_path):
    sync_api = pytest.importorskip("playwright.sync_api")

    def usb_findings():
        return [each for each in gelf_input.messages if each["_user"] == USER and "usb_count" in each["_ueba_feature"]]

    publish("window")
    graylog.add(odd_day(0))
    with service(graylog, gelf_input) as running, sync_api.sync_playwright() as playwright:
        (finding,) = wait_for(usb_findings)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(finding["_ueba_link"])
        page.get_by_label("User name").fill("ana")
        page.get_by_label("Password").fill("secret")
        page.screenshot(path=tmp_path / "sign-in.png")
        page.get_by_role("button", name="Sign in").click()
        page.get_by_label("Notes").fill("Backs up the lab's instruments.")
        page.screenshot(path=tmp_path / "finding.png", full_page=True)
        page.get_by_role("button", name="A known exception").click()
        assert "by ana" in page.get_by_role("status").inner_text()
        page.screenshot(path=tmp_path / "verdict.png", full_page=True)

        graylog.add(odd_day(4))
        wait_for(
            lambda: b'late_messages_total{model="m"} 0' not in urllib3.request("GET", f"{running.address}/metrics").data
        )
        assert usb_findings() == [finding]
        page.get_by_role("button", name="Undo").click()
        page.get_by_label("Notes").wait_for()
        # Once the case has closed, and while the exception would still hold.
        graylog.add([{**event, "_time": event["_time"] + 14 * DAY} for event in odd_day(0)])
        _, again = wait_for(lambda: usb_findings()[1:] and usb_findings())
        assert again["_ueba_time"].startswith("2026-02-23")
