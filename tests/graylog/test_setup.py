import time

import pytest

from tests.graylog.company import flags, on_dashboard, setup
from tests.graylog.double import TOKEN, GraylogDouble
from tests.graylog.inputs import GelfInput
from tests.graylog.system import FORBIDDEN_STREAM
from ueba.cli.main import main
from ueba.graylog.client import Graylog
from ueba.graylog.pack import INPUT_TYPES, content_pack


@pytest.mark.parametrize("version", ["5.1.0", "6.3.1", "7.0.1"])
def test_setup_can_be_repeated_and_undone(version):
    with GraylogDouble(version=version) as graylog:
        assert [setup(graylog), setup(graylog)] == [0, 0]
        (installed,), (stream,), (_, own) = graylog.inputs, graylog.streams.values(), graylog.index_sets
        assert (len(graylog.installations), list(graylog.roles)) == (1, ["UEBA Analyst"])
        assert (graylog.running, stream["disabled"], stream["index_set_id"]) == ({installed["id"]}, False, own["id"])
        assert installed["attributes"]["bind_address"] == "127.0.0.1"
        assert [setup(graylog, "--uninstall"), setup(graylog, "--uninstall")] == [0, 0]
        assert not (graylog.installations or graylog.packs or graylog.inputs)
        assert setup(graylog, gelf="udp://graylog.example:5555") == 0
        assert (graylog.inputs[0]["type"], graylog.inputs[0]["attributes"]["port"]) == (INPUT_TYPES["udp"], 5555)


def test_analysts_see_the_stream_and_the_dashboards_of_each_installation(graylog):
    for _ in range(2):
        assert setup(graylog) == 0
        dashboards = [key for key, entity in graylog.entities.items() if entity["kind"] == "dashboard"]
        rights = [f"streams:read:{next(iter(graylog.streams))}", *(f"view:read:{key}" for key in dashboards)]
        assert [graylog.permits(user, right) for user in ("ana", "rex") for right in rights] == [True] * 3 + [False] * 3
        assert setup(graylog, "--uninstall") == 0


def test_what_could_not_be_removed_is_named(graylog, capsys):
    setup(graylog)
    graylog.stuck = {"UEBA triage"}
    assert setup(graylog, "--uninstall") == 1
    assert "could not remove the dashboard 'UEBA triage'" in capsys.readouterr().err


def test_a_released_installation_gains_the_index_set_and_the_key_and_keeps_its_findings(graylog):
    released = content_pack("", ("tcp", "127.0.0.1", 12201))
    rules = [{"field": {"@value": "ueba_score"}}]
    data = {"title": {"@value": "UEBA findings"}, "stream_rules": rules}
    released["entities"].append({"id": "stream", "type": {"name": "stream"}, "data": data})
    client = Graylog(graylog.url, TOKEN)
    client.call("POST", "system/content_packs", released)
    client.call("POST", f"system/content_packs/{released['id']}/{released['rev']}/installations", {"entity": {}})
    (identity,), installed = graylog.streams, set(graylog.entities)
    graylog.add([{"_time": 5, "ueba_alert": 1}], identity)

    assert setup(graylog) == 0
    assert set(graylog.entities) == installed
    assert graylog.streams[identity]["index_set_id"] == graylog.index_sets[1]["id"]
    assert [rule["field"] for rule in graylog.streams[identity]["rules"]] == ["ueba_score", "ueba_key"]
    assert (setup(graylog, "--uninstall"), list(graylog.entities)) == (0, [identity])
    assert (setup(graylog), len(graylog.entities), len(on_dashboard(graylog))) == (0, len(installed), 1)


def test_an_input_on_the_port_is_used_only_if_it_speaks_gelf(graylog, capsys):
    graylog.inputs = [{"id": "1", "title": "theirs", "type": "SyslogTCPInput", "attributes": {"port": 12201}}]
    assert setup(graylog) == 1
    assert "'theirs' holds port 12201" in capsys.readouterr().err
    graylog.inputs[0]["type"] = INPUT_TYPES["tcp"]
    assert (setup(graylog), len(graylog.inputs)) == (0, 1)


def test_no_plain_input_is_opened_where_tls_was_asked_for(graylog, capsys):
    assert (setup(graylog, gelf="tls://graylog.example:12201"), graylog.inputs) == (0, [])
    assert "with your certificate" in capsys.readouterr().out


def test_an_old_server_is_refused(capsys):
    with GraylogDouble(version="5.0.13") as graylog:
        assert (setup(graylog), graylog.packs) == (1, {})
    assert "5.1 or later" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("broken", "said"),
    [
        (None, "understood 1 as Canonical events"),
        ("token", "has expired"),
        ("streams", "403"),
        ("fields", "No event was recognised"),
        ("findings", "run setup"),
        ("gelf", "no search finds it"),
    ],
)
def test_check_names_the_broken_link(graylog, broken, said, monkeypatch, capsys):
    if broken != "findings":
        setup(graylog)
    if broken == "token":
        monkeypatch.setenv("GRAYLOG_TOKEN", "expired")
    graylog.add([{"_time": time.time() - 5000, **({} if broken == "fields" else {"user": "ana", "activity": "logon"})}])
    streams = ["--streams", FORBIDDEN_STREAM] if broken == "streams" else []
    with GelfInput(forward=(lambda _: None) if broken == "gelf" else graylog.receive) as gelf_input:
        assert main(["graylog", "check", *flags(graylog, gelf_input), *streams]) == bool(broken)
    out, err = capsys.readouterr()
    assert [line.split()[0] for line in out.splitlines() if "FAILED" in line] == [broken] * bool(broken)
    assert said in (err if broken else out)
