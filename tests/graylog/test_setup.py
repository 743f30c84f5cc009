import time

import pytest

from tests.graylog.company import flags
from tests.graylog.double import FINDINGS_STREAM, FORBIDDEN_STREAM, GraylogDouble
from tests.graylog.inputs import GelfInput
from ueba.cli.main import main
from ueba.graylog import check
from ueba.graylog.pack import INPUT_TYPES


def setup(graylog, *more, gelf="tcp://127.0.0.1:12201"):
    return main(["graylog", "setup", "--url", graylog.url, "--gelf", gelf, *more])


@pytest.mark.parametrize("version", ["5.1.0", "6.3.1", "7.0.1"])
def test_setup_can_be_repeated_and_undone(version):
    with GraylogDouble(version=version) as graylog:
        assert [setup(graylog), setup(graylog)] == [0, 0]
        (installed,) = graylog.inputs
        assert (len(graylog.installations), list(graylog.roles)) == (1, ["UEBA Analyst"])
        assert graylog.running == {FINDINGS_STREAM, installed["id"]}
        assert installed["attributes"]["bind_address"] == "127.0.0.1"
        assert [setup(graylog, "--uninstall"), setup(graylog, "--uninstall")] == [0, 0]
        assert not (graylog.installations or graylog.packs or graylog.inputs)
        assert setup(graylog, gelf="udp://graylog.example:5555") == 0
        assert (graylog.inputs[0]["type"], graylog.inputs[0]["attributes"]["port"]) == (INPUT_TYPES["udp"], 5555)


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
        ("gelf", "no search finds it"),
    ],
)
def test_check_names_the_broken_link(graylog, broken, said, monkeypatch, capsys):
    monkeypatch.setattr(check, "ROUND_TRIP_SECONDS", 0)
    if broken == "token":
        monkeypatch.setenv("GRAYLOG_TOKEN", "expired")
    graylog.add([{"_time": time.time() - 5000, **({} if broken == "fields" else {"user": "ana", "activity": "logon"})}])
    streams = ["--streams", FORBIDDEN_STREAM] if broken == "streams" else []
    with GelfInput(forward=(lambda _: None) if broken == "gelf" else graylog.receive) as gelf_input:
        assert main(["graylog", "check", *flags(graylog, gelf_input), *streams]) == bool(broken)
    out, err = capsys.readouterr()
    assert [line.split()[0] for line in out.splitlines() if "FAILED" in line] == [broken] * bool(broken)
    assert said in (err if broken else out)
