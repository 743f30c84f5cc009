import json
import socket
from http.cookiejar import CookieJar
from urllib.error import HTTPError
from urllib.parse import urlencode, urljoin, urlsplit
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import pytest
import urllib3

from tests.console.support import Page
from tests.graylog.company import LIVE, UNTIL, between, once, publish, service
from tests.graylog.double import TOKEN
from tests.graylog.opensearch import wait_for
from tests.store.servers import free_port
from ueba.alerts.verdicts import Feedback
from ueba.errors import ServiceError
from ueba.events.site import Site
from ueba.graylog import analysts
from ueba.graylog.console import served
from ueba.graylog.monitoring import Monitor
from ueba.graylog.settings import load
from ueba.graylog.timelines import UserEvents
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
        self.link, self._opener = link, build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))

    def open(self, path="", **form):
        try:
            reply = self._opener.open(urljoin(self.link, path), urlencode(form).encode() or None)
        except HTTPError as error:
            reply = error
        return Page(reply.read().decode(), reply.status)

    def send(self, **form):
        return self.open(**{**self.open().forms[-1]["fields"], **form})

    def sign_in(self):
        return self.send(user="ana", password="secret")


@pytest.fixture
def visitor(graylog, gelf_input, request):
    """Its parameter is the path under which a proxy offers the console."""
    publish("window")
    graylog.add(odd_day(0, MARKUP))
    listen, site = f"127.0.0.1:{free_port()}", Site()
    page_url = f"http://{listen}{getattr(request, 'param', '')}"
    settings = load(None, {"url": graylog.url, "listen": listen, "page_url": page_url, "model": "m"})
    assert once(graylog, gelf_input, "--page-url", page_url) == 0
    with served(settings, default_store(), lambda: site, Monitor("m", 60)):
        yield Visitor(next(each["_ueba_link"] for each in gelf_input.messages if each["_user"] == MARKUP))


@pytest.mark.parametrize("visitor", ["", "/ueba"], indirect=True)
def test_a_findings_link_leads_to_its_case_and_its_timeline(visitor, graylog):
    case = visitor.sign_in()
    assert MARKUP in case.text and MARKUP not in case.source and "60 USB uses went through" in case.text
    assert case.links["See the events in Graylog"].startswith(f"{graylog.url}/search?q=timestamp")
    assert case.links["Queue"] == urlsplit(visitor.link).path.partition("findings")[0]
    timeline = visitor.open(case.links["Timeline"])
    assert "Used USB storage 60 times" in timeline.text and "step opens unusual alerting" in timeline.values("class")
    assert {visitor.open(link).status for link in case.links.values() if link.startswith("/")} == {200}


def test_a_verdict_is_recorded_under_the_analysts_name_and_shows_in_graylog_once(visitor, graylog, gelf_input):
    def shown():
        assert once(graylog, gelf_input) == 0
        work = (each for each in gelf_input.messages if "_ueba_by" in each)
        return [(each["_user"], each["_ueba_by"], each["_ueba_verdict"], each.get("_ueba_notes")) for each in work]

    visitor.sign_in()
    visitor.send(action="true_positive", notes="Confirmed.", who="rex")
    assert verdicts() == [("true_positive", "ana", "Confirmed.")]
    assert shown() == shown() == [(MARKUP, "ana", "true_positive", "Confirmed.")]
    visitor.send(action="undo")
    assert verdicts() == [] and shown()[1:] == [(MARKUP, "ana", "undone", None)]


def test_a_finding_and_a_verdict_of_the_release_still_open(visitor):
    store = default_store()
    row = next(each["row"] for each in store.records("findings").all().values() if each["row"]["user"] == MARKUP)
    old = {name: cell for name, cell in row.items() if name.startswith("ueba_") or name in ("_time", "user")}
    old = {name: cell for name, cell in old.items() if name not in ("ueba_case", "ueba_change")}
    store.records("findings").put(row["ueba_id"], {"kept": 1, "row": old})
    verdict = Feedback(store).give(old, "true_positive", "bo")
    store.records("feedback").put(verdict["id"], {name: verdict[name] for name in verdict.keys() - {"case", "values"}})
    case = visitor.sign_in()
    assert "A real incident, by bo" in case.text and "USB storage 60 times" in visitor.open(case.links["Timeline"]).text


def test_only_graylogs_analysts_are_let_in(visitor):
    for user, password in [("ana", "wrong"), ("rex", "secret"), (TOKEN, "token"), ("ana:secret", "x"), ("", "x")]:
        refused = visitor.send(user=user, password=password)
        assert refused.status == 403 and "USB" not in refused.text
    assert visitor.send(action="true_positive", password="").status == 403
    assert verdicts() == []


def test_a_graylog_that_hangs_does_not_hang_the_sign_in(monkeypatch):
    monkeypatch.setattr(analysts, "SIGN_IN_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        accounts = analysts.graylog_accounts(load(None, {"url": f"http://127.0.0.1:{silent.getsockname()[1]}"}))
        with pytest.raises(ServiceError, match="timed out"):
            accounts.check("ana", "secret")


@pytest.mark.parametrize("name", ["ann.lee", "zoë o'neil", 'a/b"(c)*'])
def test_a_users_events_are_found_in_any_case_with_any_domain_and_in_a_messages_text(any_graylog, name):
    spellings = [name, name.upper(), f"CORP\\{name.title()}", f"{name}@corp.example"]
    theirs = [*({"user": each} for each in spellings), {"message": f"Accepted password for {name} from 10.0.0.1"}]
    others = [{"user": each} for each in (f"jo{name}", f"{name}x", "annxlee", "bo")]
    any_graylog.add([{"_time": UNTIL, "activity": "logon", **each} for each in (*theirs, *others)])
    found = UserEvents(load(None, {"url": any_graylog.url}), Site)([name], UNTIL - DAY, UNTIL + DAY)
    users = [row.get("user") for table in found for row in table.to_pylist()]
    assert sorted(users, key=json.dumps) == sorted([*spellings, None], key=json.dumps)


@pytest.mark.slow
def test_a_verdict_given_in_a_browser_changes_the_next_score(graylog, gelf_input, chromium):
    def usb_findings():
        return [
            each
            for each in gelf_input.messages
            if each["_user"] == USER and "usb_count" in each.get("_ueba_feature", "")
        ]

    publish("window")
    graylog.add(odd_day(0))
    with service(graylog, gelf_input) as running, chromium.new_page() as page:
        (finding,) = wait_for(usb_findings)
        page.goto(finding["_ueba_link"])
        page.get_by_label("User name").fill("ana")
        page.get_by_label("Password").fill("secret")
        page.get_by_role("button", name="Sign in").click()
        page.get_by_label("Notes").fill("Backs up the lab's instruments.")
        page.get_by_role("button", name="A known exception").click()
        assert "ana gave the verdict" in page.get_by_label("History").inner_text()

        graylog.add(odd_day(4))
        wait_for(
            lambda: (
                b'late_messages_total{model="m"} 0.0' not in urllib3.request("GET", f"{running.address}/metrics").data
            )
        )
        assert usb_findings() == [finding]
        page.get_by_role("button", name="Undo").click()
        page.get_by_role("button", name="A known exception").wait_for()
        # Once the case has closed, and while the exception would still hold.
        graylog.add([{**event, "_time": event["_time"] + 14 * DAY} for event in odd_day(0)])
        _, again = wait_for(lambda: usb_findings()[1:] and usb_findings())
        assert again["_ueba_time"].startswith("2026-02-23")
