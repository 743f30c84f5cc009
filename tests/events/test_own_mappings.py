from pathlib import Path

import pytest

from tests.events.support import NOON, normalise, table, users_of
from ueba.errors import InputError
from ueba.events.site import Site

LOOKUPS = Path(__file__).resolve().parents[2] / "lookups"
SWIPE = {
    "sourcetype": "badge:door",
    "swiped_at": "2026-03-02 12:00",
    "holder": "Ann",
    "result": "denied",
    "door": "Lab",
}
SWIPED = {"_time": NOON, "user": "ann", "activity": "badge", "action": "failure", "dest": "lab"}


def test_a_site_adds_a_source_in_toml(tmp_path):
    (tmp_path / "badge.toml").write_text("""
        [badge]
        when = { kind = "badge:.*" }
        fields = { kind = ["sourcetype"], time = ["swiped_at"], user = ["holder"], action = ["result"] }
        rules = [{ activity = "badge", dest = ["door"] }]
    """)
    assert normalise([table([SWIPE])], Site.from_files(mappings=str(tmp_path))) == [SWIPED]


def test_the_templates_are_sound_and_a_table_adds_a_source():
    site = Site.from_files(
        **{path.stem.removesuffix("_template"): str(path) for path in LOOKUPS.glob("*_template.csv")}
    )
    assert normalise([table([SWIPE])], site) == [{**SWIPED, "threat": False}]
    assert users_of(["jane.doe@corp.example"], site) == ["jdoe"]
    assert not list(site.notes)


def test_a_site_overrides_a_shipped_source():
    site = Site(mappings=["""
        [windows.fields]
        dest = ["asset_tag"]
        logon_type = ["LogonType"]
        [[windows.rules]]
        when = { event = "4624", logon_type = "5" }
        ignore = "services log on all day"
    """])  # fmt: skip
    logon = {"_time": NOON, "EventCode": 4624, "TargetUserName": "ann", "Computer": "ws1"}
    events = normalise([table([{**logon, "LogonType": 5}, {**logon, "asset_tag": "a7"}, logon])], site)
    assert [event["dest"] for event in events] == ["a7", "ws1"]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("[a", "not valid TOML"),
        ("a = 1", "not a table"),
        ("[a]\nwhen = {}\nfeilds = {}", "'feilds'"),
        ("[a]\nwhen = {}\nrules = [{ user = 3 }]", "ill-formed 'user'"),
        ("[a]\nwhen = { kind = true }", "tests 'kind'"),
        ("[a]\nwhen = {}\nfields = { usr = ['who'] }", "defines 'usr'"),
        ("[a]\nwhen = {}\nfields = { user = ['$user'] }", "by itself"),
        ("[a]\nwhen = {}\nfields = { user = ['who ~ ('] }", "RE2 refuses"),
        ("[a]\nwhen = {}\nfields = { user = ['who ~ (a) => \\2'] }", "RE2 refuses"),
        ("[a]\nwhen = {}\nextends = 'a'", "cannot extend"),
    ],
)
def test_a_faulty_mapping_is_refused_with_its_fault(text, fault):
    with pytest.raises(InputError, match=fault):
        Site(mappings=[text])
