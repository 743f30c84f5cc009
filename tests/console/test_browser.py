"""The console and the report in Chromium, on a laptop and on a phone."""

import pytest

from tests.console.support import INTRUDED, PASSWORD, new_app, settings_of
from tests.store.servers import free_port
from ueba.alerts.verdicts import Feedback
from ueba.console.app import serving
from ueba.console.report import write_report
from ueba.events.declarations import Declarations
from ueba.notes import Notes

pytestmark = pytest.mark.slow
SPILLING = """() => [document.documentElement, ...document.querySelectorAll(".card, nav")]
    .filter(each => each.scrollWidth > each.clientWidth + 1).map(each => each.tagName + each.className)"""


@pytest.fixture(params=[1366, 390])
def page(request, chromium):
    with chromium.new_page(viewport={"width": request.param, "height": 768}) as page:
        yield page


def test_an_intrusion_goes_from_the_queue_through_its_timeline_and_a_hand_over_to_a_verdict(desk, page):
    def click(role, name):
        page.get_by_role(role, name=name).first.click()
        page.wait_for_load_state()
        assert page.evaluate(SPILLING) == []

    def sign_in(user):
        page.get_by_label("User name").fill(user)
        page.get_by_label("Password").fill(PASSWORD)
        click("button", "Sign in")

    address, asked = f"127.0.0.1:{free_port()}", []
    page.on("request", lambda request: asked.append(request.url))
    with serving(new_app(desk, listen=address), settings_of(listen=address)):
        page.goto(f"http://{address}/")
        sign_in("ana")
        click("link", INTRUDED)
        assert "Yes. 1 logon from" in page.locator(".story").inner_text()
        click("link", "Timeline")
        assert "failed attempts" in page.locator(".step.alerting", has_text="Logged on once").inner_text()
        page.get_by_label("Owner").fill("bo")
        page.get_by_label("Status").select_option("in_progress")
        page.get_by_label("Notes").fill("The last try got in.")
        click("button", "Save")
        click("button", "Sign out")

        sign_in("bo")
        click("link", "Mine")
        click("link", INTRUDED)
        assert "The last try got in." in page.get_by_label("History").inner_text()
        page.get_by_label("Notes").fill("Password reset.")
        click("button", "A real incident")
        click("link", "Back")
        assert INTRUDED not in page.inner_text("main")
        for name in ("Users", "Watchlist", "Verdicts", "Rules", "Summary"):
            click("link", name)
    (verdict,) = Feedback(desk.store).verdicts()
    assert (verdict["user"], verdict["who"], verdict["notes"]) == (INTRUDED, "bo", "Password reset.")
    assert all(url.startswith(f"http://{address}/") for url in asked)


def test_the_reports_links_land_on_their_own_case_and_its_filters_work(desk, page, tmp_path):
    write_report(str(tmp_path / "r.html"), desk.loaded().queue, desk.source.read(), Declarations(), Notes())
    page.goto((tmp_path / "r.html").as_uri())
    links = page.locator(".line a").all()
    assert len(links) > 1 and page.evaluate(SPILLING) == []
    for link in links:
        link.click()
        at_the_top = page.evaluate("document.elementFromPoint(100, 30).closest('section').innerText")
        assert at_the_top.startswith(link.inner_text())
    page.get_by_label("User").select_option(INTRUDED)
    assert {each.inner_text() for each in page.locator(".line a:visible, h3 bdi:visible").all()} == {INTRUDED}
