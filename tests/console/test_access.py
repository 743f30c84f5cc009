"""Signing in, forms from elsewhere, and masking."""

import re
import subprocess
import sys

import pytest

from tests.console.support import COMPANY, INTRUDED, PASSWORD, Analyst, new_app, new_desk
from ueba.alerts.casework import Casework
from ueba.alerts.verdicts import Feedback
from ueba.alerts.watch import Watchlist
from ueba.console import signin
from ueba.errors import OptionError
from ueba.events.policy import Policy
from ueba.privacy import Audit, row_name

SECRET = "only the proxy knows"


def test_every_page_needs_a_sign_in(app, ana, desk):
    case, stranger = ana.case_of(INTRUDED).path.split("/")[2].rstrip("?"), Analyst(app, None)
    for rule in app.url_map.iter_rules():
        path = re.sub("<.*?>", "timeline", rule.rule.replace("<id>", case)) + f"?name={INTRUDED}"
        assert stranger.open(path).text.startswith("Sign in")
        assert stranger.client.post(path, data={"action": "benign"}).status_code == 403
    assert stranger.press(stranger.open("/"), "Sign in", user="ana", password="guess").status == 403
    assert not Casework(desk.store).states() and not Audit(desk.store).entries()


def test_a_link_or_a_form_without_the_token_changes_nothing(ana, desk):
    case = ana.case_of(INTRUDED)
    token = case.forms[-1]["fields"]["csrf_token"]
    ana.open(f"{case.path}action=benign&csrf_token={token}")
    ana.open("/sign-out")
    assert ana.press(case, "Harmless", csrf_token="güess").status == 403
    assert not Casework(desk.store).states() and INTRUDED in ana.open("/").text


@pytest.mark.parametrize("ending", ["time", "restart"])
def test_a_verdict_sent_after_the_session_ended_is_kept_through_the_sign_in(ana, desk, monkeypatch, ending):
    case = ana.case_of(INTRUDED)
    with monkeypatch.context() as patch:
        if ending == "time":
            patch.setattr(signin, "SESSION_SECONDS", -1)
        else:
            ana.client.application = new_app(desk)
        asked = ana.press(case, "A real incident", notes="A long note.")
    asked = ana.press(asked, "Sign in", user="ana", password="slip")
    held = ana.press(asked, "Sign in", user="ana", password=PASSWORD)
    assert "A long note." in held.text and not Feedback(desk.store).verdicts()
    ana.press(held, "Save it now")
    assert [(each["verdict"], each["notes"]) for each in Feedback(desk.store).verdicts()] == [
        ("true_positive", "A long note.")
    ]


def test_signing_out_ends_a_copy_of_the_cookie_too(ana):
    cookie = ana.client.get_cookie("ueba_session_8322")
    assert cookie.http_only and cookie.same_site == "Lax"
    ana.press(ana.open("/"), "Sign out")
    ana.client.set_cookie(cookie.key, cookie.value)
    assert INTRUDED not in ana.open("/").text


@pytest.mark.parametrize(
    ("proxy", "secret", "admitted"),
    [("127.0.0.0/8", SECRET, True), ("127.0.0.0/8", "", False), ("192.0.2.1", SECRET, False), (None, SECRET, False)],
)
def test_only_the_trusted_proxy_may_name_the_user(desk, monkeypatch, proxy, secret, admitted):
    monkeypatch.setenv("UEBA_PROXY_SECRET", SECRET)
    visitor = Analyst(new_app(desk, **{"trusted_proxy": proxy} if proxy else {}), None)
    visitor.client.environ_base.update(HTTP_X_FORWARDED_USER="cy", HTTP_X_UEBA_PROXY_SECRET=secret)
    assert (INTRUDED in visitor.open("/").text) == admitted
    if admitted:
        assert "cy took it" in visitor.press(visitor.case_of(INTRUDED), "Take it").text


def test_a_proxy_without_a_secret_is_refused(desk):
    with pytest.raises(OptionError, match="UEBA_PROXY_SECRET"):
        new_app(desk, trusted_proxy="127.0.0.1")


def every_page(analyst):
    seen, waiting = {}, ["/"]
    while waiting:
        if (path := waiting.pop()) not in seen:
            seen[path] = analyst.open(path)
            waiting += [link for link in seen[path].values("href") if link.startswith("/") and "signal" not in link]
    return seen


def test_with_masking_no_page_has_a_real_name():
    desk = new_desk(mask=True)
    ana, masked = Analyst(new_app(desk)), row_name(desk.store, INTRUDED)
    Watchlist(desk.store).add(INTRUDED, f"{INTRUDED} was listed before masking", "bo")
    ana.press(ana.case_of(masked), "A real incident", notes=f"Rang {INTRUDED.upper()}.")
    pages = every_page(ana)
    assert {page.status for page in pages.values()} == {200}
    assert (
        "failed attempts" in pages[f"/user/timeline?name={masked}"].text and "Rang (a name)." in pages["/verdicts"].text
    )
    text = "".join(page.source for page in pages.values()).lower()
    assert not [user for user in COMPANY.people["user"].to_pylist() if user in text]
    assert "No case matches" in ana.open(f"/?view=all&search={INTRUDED}").text


def test_rows_from_before_masking_are_not_shown(ana, desk):
    case = ana.case_of(INTRUDED).path
    Policy.change(desk.store, masked=True)
    assert "with real names are not shown" in ana.open("/").text and ana.open(case).status == 404
    assert not any(INTRUDED in page.source for page in every_page(ana).values())


def test_revealing_needs_the_right_and_a_reason_and_is_audited():
    desk = new_desk(mask=True)
    app, masked = new_app(desk, revealers="bo"), row_name(desk.store, INTRUDED)
    ana, bo, path = Analyst(app), Analyst(app, "bo"), f"/user?name={masked}"
    token = ana.open(path).forms[0]["fields"]["csrf_token"]
    refused = ana.client.post(path, data={"why": "Curious", "csrf_token": token})
    assert refused.status_code == 403 and "may not reveal" in refused.text and INTRUDED not in refused.text
    assert ana.open(f"/user?name={INTRUDED}").status == 403
    assert "needs a reason" in bo.press(bo.open(path), "Reveal", why=" ").text
    assert f"This is {INTRUDED}." in bo.press(bo.open(path), "Reveal", why="Ticket 4711").text
    assert INTRUDED not in bo.open(f"/user?name={INTRUDED}").source
    trail = [(each["who"], each["action"], each["subject"], each["why"]) for each in Audit(desk.store).entries()]
    assert trail == [("bo", "reveal", masked, "Ticket 4711"), ("bo", "look up", masked, "")]


def test_no_other_command_imports_the_web_libraries():
    modules = "ueba.console.report, ueba.console.evaluation, ueba.cli.queue, ueba.graylog.service"
    code = f"import sys, {modules}; from ueba.cli.main import build_parser; build_parser(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"flask", "werkzeug", "wtforms", "waitress", "prometheus_client"} & set(loaded)
