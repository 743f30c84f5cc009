"""Whatever a dashboard refers to exists. Studio's schema checks none of this."""

import json
import re
from urllib.parse import urlsplit
from xml.etree import ElementTree

import pytest

from tests.dashboards.site import query_of
from tests.dashboards.views import DEFAULT, TOKEN, VIEWS, tokens_in
from tests.splunk.double.conf import shipped
from tests.splunk.double.syntax import expand_macros

each_view = pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
JOB_TOKENS = {"job.done", "job.failed", "job.status"}
# Each is one of two constants: a dropdown's, and the SPL that gives the live or the demo's events.
UNQUOTED = {"$data$", "$Source:result.events$"}


def settable_tokens(view):
    handlers = [handler for panel in view.panels.values() for handler in panel.get("eventHandlers", [])]
    clicked = {each["token"] for handler in handlers for each in handler["options"].get("tokens", [])}
    return {each["options"]["token"] for each in view.inputs.values()} | clicked | set(view.default_tokens())


def test_the_navigation_lists_every_view_and_opens_triage():
    listed = ElementTree.parse(DEFAULT / "data/ui/nav/default.xml").findall("view")
    shipped_views = {path.stem for path in (DEFAULT / "data/ui/views").glob("*.xml")}
    assert {view.get("name") for view in listed} == {*shipped_views, "search"}
    assert [view.get("name") for view in listed if view.get("default")] == ["ueba_triage"]


@each_view
def test_the_label_is_the_title(view):
    assert view.xml.findtext("label") == view.definition["title"]


@each_view
def test_every_panel_and_input_is_placed_once_and_the_grid_has_no_gap(view):
    layout = view.definition["layout"]
    placed = [*layout["globalInputs"], *(block["item"] for block in layout["structure"])]
    assert sorted(placed) == sorted([*view.inputs, *view.panels])
    boxes = [block["position"] for block in layout["structure"]]
    height = max(box["y"] + box["h"] for box in boxes)
    assert sum(box["w"] * box["h"] for box in boxes) == layout["options"]["width"] * height


@each_view
def test_every_data_source_exists_and_is_used(view):
    shown = {name for panel in view.panels.values() for name in panel.get("dataSources", {}).values()}
    bases = {source["options"].get("extend") for source in view.sources.values()} - {None}
    giving_tokens = {name for name, source in view.sources.items() if source["options"].get("enableSmartSources")}
    assert shown | bases | giving_tokens == set(view.sources)


@each_view
def test_every_token_has_something_that_sets_it(view):
    giving_tokens = {each["name"] for each in view.sources.values() if each["options"].get("enableSmartSources")}
    for token in tokens_in(view.definition):
        source, _, name = token.rpartition(":")
        if source:
            assert source in giving_tokens and (name in JOB_TOKENS or name.startswith("result.")), token
        else:
            assert token.startswith("row.") or token in settable_tokens(view), token


@each_view
def test_text_is_quoted_in_searches_and_encoded_in_links(view):
    for source in view.sources.values():
        query = source["options"]["query"]
        assert all(token["filters"] == "|s" or token[0] in UNQUOTED for token in TOKEN.finditer(query)), query
        # Quotes would not protect a macro's argument.
        assert all(tokens_in(macro) <= {"data"} for macro in re.findall("`.+?`", query)), query
    for panel in view.panels.values():
        assert not tokens_in(panel.get("options", {})), "markdown would draw a name as a link or an image"
        links = [handler["options"].get("url") for handler in panel.get("eventHandlers", [])]
        shown = json.dumps([links, {**panel, "eventHandlers": None}])
        assert all(token["filters"].endswith("|u") for token in TOKEN.finditer(shown))


@each_view
def test_links_lead_to_pages_and_tokens_that_exist(view):
    for address in re.findall(r'/app/[^")]+', json.dumps(view.panels)):
        page = urlsplit(address).path.removeprefix("/app/ueba/")
        if page == "search":
            assert set(re.findall(r"\| (ueba\w+)", query_of(address)["q"])) <= set(shipped("commands"))
        else:
            assert {name.removeprefix("form.") for name in query_of(address)} <= settable_tokens(VIEWS[page])


@each_view
def test_no_panel_runs_a_command_that_splunk_would_warn_of(view):
    risky = {"collect", *(name for name, settings in shipped("commands").items() if settings["is_risky"] == "true")}
    assert {"uebasetup", "uebafeedback", "uebamodels", "uebascore", "uebacases", "uebawatch"} <= risky
    for source in view.sources.values():
        query = expand_macros(source["options"]["query"].replace("$data$", "live"), shipped("macros"))
        assert not risky & set(re.findall(r"\|\s*(\w+)", query))


@pytest.mark.slow
@each_view
def test_it_fits_the_schema_of_splunks_packages(view, studio_of):
    studio = studio_of(lambda *_: [])
    studio.open(view.name)
    assert "Too small to render" not in studio.page.inner_text("body")
    assert studio.page.evaluate("validate(definition)") == []
    assert studio.page.evaluate("validate({...definition, visualizations: {}})") != []
    for panel in view.panels.values():
        assert set(panel["options"]) <= set(studio.page.evaluate("optionNames", panel["type"]))
    studio.close()
