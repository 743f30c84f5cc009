import json
import re

import pytest

from ueba.graylog.pack import content_pack

STREAM = "f" * 24
PACK = content_pack(STREAM, ("tcp", "127.0.0.1", 12201))


def of_type(pack, name):
    return [entity for entity in pack["entities"] if entity["type"]["name"] == name]


def shape(value, path=""):
    """Each path through some JSON with the type found there. Objects in lists are told apart by their `type`."""
    found = {(path, type(value).__name__)}
    if isinstance(value, dict):
        for key, inner in value.items():
            found |= shape(inner, f"{path}/{re.sub(r'^[0-9a-f-]{36}$', 'ID', key)}")
        if "@type" in value:
            found.add((path, value["@type"]))
    for inner in value if isinstance(value, list) else ():
        kind = inner.get("type") if isinstance(inner, dict) and not path.endswith("series") else None
        found |= shape(inner, f"{path}/[{kind if isinstance(kind, str) else ''}]")
    return found


@pytest.mark.parametrize("kind", ["input", "dashboard"])
def test_entities_have_the_structure_of_real_ones(shared, kind):
    packs = [json.loads(file.read_text()) for file in (shared / "data" / "graylog_packs").glob("*.json")]
    real = [shape(entity) for pack in packs for entity in of_type(pack, kind)]
    always = {path for path, _ in set.intersection(*real) if path.count("/") <= 2}
    assert all(pack.keys() == PACK.keys() for pack in packs)
    for ours in map(shape, of_type(PACK, kind)):
        only_in_gelf_inputs = {each for each in ours if re.search("use_null_delimiter|max_message_size", each[0])}
        assert ours - set.union(*real) - only_in_gelf_inputs == set()
        assert always <= {path for path, _ in ours}


def test_references_resolve():
    assert len({entity["id"] for entity in PACK["entities"]}) == len(PACK["entities"]) == 5
    for dashboard in of_type(PACK, "dashboard"):
        (query,) = dashboard["data"]["search"]["queries"]
        state = dashboard["data"]["state"][query["id"]]
        widgets = [widget["id"] for widget in state["widgets"]]
        assert widgets == list(state["positions"]) == list(state["titles"]["widget"]) == list(state["widget_mapping"])
        assert list(state["widget_mapping"].values()) == [[search["id"]] for search in query["search_types"]]
        assert all(
            f"streams:{STREAM} AND" in each["query"]["query_string"]
            for each in state["widgets"] + query["search_types"]
        )
    for definition in of_type(PACK, "event_definition"):
        assert f"streams:{STREAM} AND" in definition["data"]["config"]["query"]["@value"]
        assert set(definition["data"]["key_spec"]) <= definition["data"]["field_spec"].keys()


def test_widgets_fill_the_grid_without_overlap():
    for dashboard in of_type(PACK, "dashboard"):
        (state,) = dashboard["data"]["state"].values()
        cells = [
            (place["row"] + down, place["col"] + across)
            for place in state["positions"].values()
            for down in range(place["height"])
            for across in range(place["width"])
        ]
        assert sorted(cells) == [(row + 1, column + 1) for row in range(len(cells) // 12) for column in range(12)]


def test_the_revision_changes_only_with_the_content():
    assert content_pack(STREAM, ("tcp", "127.0.0.1", 12201))["rev"] == PACK["rev"] != content_pack(STREAM, None)["rev"]
