"""Every search runs on the splunkd double, and gives the fields that its panels read."""

import json
import re
from functools import partial

import pytest

from tests.dashboards.site import INCIDENT, VICTIM, case_of, run_link, set_up_link, tokens_of
from tests.dashboards.sketch import Sketch
from tests.splunk.double.syntax import values_of

ONLY_FOR_TROUBLE = re.compile(r"unready|\w+_failed")
# Splunk keeps a column with no values, and the double does not.
OFTEN_EMPTY = {"Medium", "Ordinary"}


def fields_read_by(panel):
    text, options = json.dumps(panel), panel["options"]
    named = {*re.findall(r"seriesByName\('(.+?)'\)", text), *re.findall(r"row\.(\w+)\.value", text)}
    coloured = options.get("seriesColorsByField", {}) if "category" not in options else {}
    return {*named, *options.get("columnFormat", {}), *options.get("overlayFields", []), *coloured}


def fields_listed_by(source):
    last = source["options"]["query"].rpartition("|")[2].split(None, 1)
    return {name.strip('"') for name in re.findall(r'"[^"]+"|\w+', last[1])} if last[0] == "table" else set()


def assert_full(sketch):
    assert not sketch.failures
    for name, panel in sketch.view.panels.items():
        if "dataSources" in panel and not ONLY_FOR_TROUBLE.fullmatch(name):
            wanted = fields_read_by(panel) | fields_listed_by(sketch.view.sources[panel["dataSources"]["primary"]])
            assert sketch.rows(name), name
            cells = [cell for row in sketch.rows(name) for cell in row.values()] if "eventHandlers" in panel else []
            assert list not in map(type, cells), f"{name}: parts of a multivalue cell take no click"
            assert wanted - OFTEN_EMPTY <= {field for row in sketch.rows(name) for field in row}, name


def test_every_panel_of_a_running_site_has_rows_and_fields(splunkd):
    sketch = Sketch(partial(splunkd.search, user="ana"))
    sketch.open("ueba_triage")
    sketch.click("queue", "=1+1")
    sketch.click("choices", "Known exception")
    assert_full(sketch)
    sketch.open("ueba_case", case=case_of(splunkd, "=1+1"))
    assert_full(sketch)
    sketch.open("ueba_watchlist", user=VICTIM, reason="Gave notice")
    sketch.click("draft", "Watch")
    assert_full(sketch)
    sketch.open("ueba_summary")
    assert_full(sketch)
    sketch.open("ueba_health", sources="index=logs", **INCIDENT)
    sketch.click("draft", "Declare")
    assert_full(sketch)
    sketch.open("ueba_entity")
    assert_full(sketch)
    sketch.open("ueba_models")
    assert_full(sketch)
    assert sketch.rows("verdicts")[0]["False positives"] == "100"
    assert sum(int(day["Alerts"]) for day in sketch.rows("alerts")) == len(splunkd.search("`ueba_alerts(live)`"))
    assert run_link(splunkd, sketch.follow("versions", "windows"))[0] == {"item": "model", "value": "windows:1"}


def test_an_entity_opens_on_its_most_unusual_measure(splunkd):
    sketch = Sketch(partial(splunkd.search, user="ana"))
    sketch.open("ueba_entity", user=VICTIM)
    assert sketch.rows("peers")[-1]["Observed"] == "117"
    sketch.enter("measure", "num_logins")
    assert sketch.rows("peers")[-1]["Observed"] == "4"


def test_a_new_installation_says_what_to_do(fresh_splunkd, window):
    page = window(fresh_splunkd, "admin")
    page.open("ueba_triage")
    assert "/app/ueba/ueba_health" in page.follow("unready", "Nothing was scored")
    page.open("ueba_entity")
    page.open("ueba_watchlist")
    page.open("ueba_summary")
    page.open("ueba_models")
    assert not page.failures
    page.open("ueba_health")
    assert "No events of the last 24 hours match the sources" in page.text("next")
    assert [failure.partition(";")[0] for failure in page.failures] == ["There are no events"]


@pytest.mark.slow
def test_the_demo_fills_every_dashboard_and_leaves_live_data_alone(fresh_splunkd, window):
    run_link(fresh_splunkd, set_up_link("Load"), "admin")
    (worst,) = fresh_splunkd.search("`ueba_alerts(demo)` | sort 1 -ueba_score", "-30d@d")
    user, feature = worst["user"], values_of(worst["ueba_feature"])[0]
    page = window(fresh_splunkd)
    page.open("ueba_triage", data="demo", alert=worst["ueba_id"])
    events = run_link(fresh_splunkd, page.follow("why", feature))
    assert {event["user"] for event in events} == {user}
    assert all(feature in event["signal"] for event in events)
    page.open("ueba_case", **tokens_of(page.follow("alert", user)))
    assert user in page.text("story") and user in page.text("timeline")
    page.click("choices", "True positive")
    assert "by ana" in page.text("standing")
    page.open("ueba_entity", data="demo", user=user.upper())
    assert feature in page.text("unusual")
    page.open("ueba_models", data="demo")
    assert user in page.text("heat")
    assert not page.failures
    page.open("ueba_triage")
    assert "Nothing was scored" in page.text("unready")
    assert fresh_splunkd.search("| uebafeedback action=list") == []
