"""Events held as text: CEF, LEEF and key=value pairs, in each framing."""

import json

import pyarrow as pa
import pytest

from tests.events.support import NOON, events_in, normalise, table
from ueba.errors import InputError
from ueba.events.envelopes import open_envelopes
from ueba.events.site import Site
from ueba.files.limits import MAX_COLUMNS
from ueba.files.reading import read_table
from ueba.notes import Notes

CEF = "CEF:0|Acme|Gate|1.0|7|Door opened|3|"
HEADER = {"deviceVendor": "Acme", "deviceProduct": "Gate", "deviceEventClassId": "7"}
CEF_HEADER = {**HEADER, "name": "Door opened", "severity": "3"}
FRAMES = [
    "",
    "<134>",
    "<134>Mar  2 12:00:00 gate1 ",
    "Mar  2 2026 12:00:00 gate1 doors[81]: ",
    "2026-03-02T12:00:00+00:00 gate1 doors: ",
    "<134>1 2026-03-02T12:00:00Z gate1 doors 81 - - ",
    "<134>1 2026-03-02T12:00:00Z gate1 doors 81 - - \ufeff",
    '163 <134>1 2026-03-02T12:00:00Z gate1 doors 81 - [meta user="relay" n="1"][origin ip="10.0.0.1"] ',
]
LINES = {
    CEF + "suser=Ann Lee src=10.0.0.5": {**CEF_HEADER, "suser": "Ann Lee", "src": "10.0.0.5"},
    CEF + r"a=CORP\\ann b=x c\=d e=CORP\nina f=": {**CEF_HEADER, "a": r"CORP\ann", "b": "x c=d", "e": r"CORP\nina"},
    CEF + 'a="x b=http://h/?c=d&e=f g="y z"': {**CEF_HEADER, "a": '"x', "b": "http://h/?c=d&e=f", "g": "y z"},
    CEF + 'cs1=x cs1Label=Safe Name cs2Label=Idle': {
        **CEF_HEADER, "cs1": "x", "cs1Label": "Safe Name", "Safe Name": "x", "cs2Label": "Idle",
    },
    CEF + 'a={"user": "bob"}': {**CEF_HEADER, "a": '{"user": "bob"}'},
    CEF: CEF_HEADER,
    r"CEF: 0|Acme|Gate|1.0|7|In\|out|3|a=b|c": {**CEF_HEADER, "name": "In|out", "a": "b|c"},
    "LEEF:1.0|Acme|Gate|1.0|7|a=x y=z\tb=é": {**HEADER, "a": "x y=z", "b": "é"},
    "LEEF:1.0|Acme|Gate|1.0|7|a=x#011b=y": {**HEADER, "a": "x", "b": "y"},
    "LEEF:1.0|Acme|Gate|1.0|7|a=x y|c=|b=z": {**HEADER, "a": "x y", "b": "z"},
    "LEEF:2.0|Acme|Gate|1.0|7|^|a=x y=z^b=1": {**HEADER, "a": "x y=z", "b": "1"},
    "LEEF:2.0|Acme|Gate|1.0|7|x7C|a=x|b=1": {**HEADER, "a": "x", "b": "1"},
    "LEEF:2.0|Acme|Gate|1.0|7|a=x\tb=1": {**HEADER, "a": "x", "b": "1"},
    'a="x user=bob" user=ann': {"a": "x user=bob", "user": "ann"},
    r'a="say \" b=c" d="C:\\" e="YQ==" f=\\srv': {"a": 'say " b=c', "d": "C:\\", "e": "YQ==", "f": r"\\srv"},
    "a=cn=x,ou=y b=5\" disk c=1 a=again": {"a": "cn=x,ou=y", "b": '5" disk', "c": "1"},
    'a=1, b="x, y", c=3': {"a": "1", "b": "x, y", "c": "3"},
    'a=1,b="x y=z",c=3': {"a": "1", "b": "x y=z", "c": "3"},
    "a=x y=z\tb=2": {"a": "x y=z", "b": "2"},
}  # fmt: skip


def opened(lines, is_read=bool):
    contents, rows, _ = open_envelopes(pa.table({"_raw": lines}), is_read)
    fields = [{key: value for key, value in row.items() if value and key != "time_"} for row in contents.to_pylist()]
    return dict(zip(rows.tolist(), fields))


@pytest.mark.parametrize("frame", FRAMES)
def test_lines_give_their_fields_alone_and_mixed(frame):
    assert opened([frame + line for line in LINES]) == dict(enumerate(LINES.values()))
    for line, fields in LINES.items():
        assert opened([frame + line]) == {0: fields}


def test_other_text_stays_shut():
    assert opened(["", None, "Door opened", "port=5", "CEF:0|cut", "==", '"', "a=1 b=2"]) == {
        4: {},
        7: {"a": "1", "b": "2"},
    }


@pytest.mark.parametrize("frame", FRAMES)
def test_pairs_with_canonical_names_are_a_canonical_event(frame, tmp_path):
    (tmp_path / "events.log").write_text(f'{frame}_time={NOON + 5} user=ann activity=badge dest="Door 1"\n')
    assert events_in(tmp_path / "events.log") == [
        {"_time": NOON + 5, "user": "ann", "activity": "badge", "dest": "door 1"}
    ]


@pytest.mark.parametrize(("own", "late"), [("", 0), ("Time=2026-03-02T12:00:09Z", 9)])
def test_syslogs_time_serves_where_the_event_has_none(own, late):
    line = f"{FRAMES[4]}user=ann activity=badge {own}"
    assert [event["_time"] for event in normalise([table([{"_raw": line}])])] == [NOON + late]


@pytest.mark.parametrize("field", ["_raw", "message"])
@pytest.mark.parametrize("line", ["user=ann status=failed", "user=ann url=/login status=failed"])
def test_an_unknown_products_pairs_are_no_successful_event(field, line):
    with pytest.raises(InputError, match="No event was recognised"):
        normalise([table([{"_time": NOON, field: line}])])


def test_a_line_inside_a_shippers_json_is_opened():
    raw = json.dumps({"timestamp": NOON, "message": "user=ann activity=badge"})
    assert normalise([table([{"_raw": raw}])]) == [{"_time": NOON, "user": "ann", "activity": "badge"}]


def test_a_sites_mapping_reads_any_key_or_label():
    own = """
    [gate]
    when = { product = "Gate" }
    fields = { product = ["deviceProduct"], user = ["holder"], dest = ["Door Name"], activity = "badge" }
    """
    line = f"{FRAMES[4]}{CEF}holder=ann cs1=D1 cs1Label=Door Name"
    assert normalise([table([{"message": line}])], Site(mappings=[own])) == [
        {"_time": NOON, "user": "ann", "activity": "badge", "dest": "d1"}
    ]


def test_keys_that_no_mapping_reads_cost_no_columns():
    line = f"_time={NOON} user=ann activity=badge " + " ".join(f"k{number}=1" for number in range(MAX_COLUMNS + 1))
    assert len(normalise([table([{"_raw": line}])])) == 1
    with pytest.raises(InputError, match="columns"):
        opened([line])


@pytest.mark.parametrize(
    "line",
    [
        "CEF:0|Acme|Gate|1.0|user|action|3|suser=ann",
        "LEEF:1.0|Acme|Gate|1.0|system|cat=door|usrName=ann",
        "<14>Mar  2 12:00:00 fw1 1,2026/03/02 12:00:00,0123,SYSTEM,auth,0,2026/03/02 12:00:00,,user,,0,0,general",
        "1,2026/03/02 12:00:00,0123,USERID,login,0,2026/03/02 12:00:00,vsys1,10.0.0.5,user,host,0,1",
        "date=2026-03-02 time=12:00:00 msg=Changed user, group, action",
        "Mar  2 12:00:00 fw1 : %ASA-5-111010: User 'ann', running 'CLI' from IP 10.0.0.5, executed 'user'",
    ],
)
def test_a_file_of_such_lines_is_no_table(line, tmp_path):
    (tmp_path / "events.log").write_text(f"{line}\n" * 3)
    assert read_table(tmp_path / "events.log", Notes()).to_pydict() == {"_raw": [line] * 3}
