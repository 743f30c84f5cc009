"""Findings on their way to the dashboards of a Graylog that has been set up."""

import time
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.graylog.company import LIVE, UNTIL, expected, on_dashboard, once, publish, setup
from tests.graylog.inputs import GelfInput
from tests.graylog.system import DEFAULT_STREAM
from ueba.graylog import sender, settings


@pytest.fixture
def receiver(graylog):
    publish("window")
    graylog.add(LIVE)
    assert setup(graylog) == 0
    with GelfInput(forward=graylog.receive) as gelf_input:
        yield gelf_input


def shows_each_once(graylog):
    shown = sorted((each["user"], float(each["time"]), each["ueba_score"]) for each in on_dashboard(graylog))
    return shown == expected(LIVE, "window") != []


@pytest.mark.parametrize("fields", [{"group": 7, "time": 1.5}, {f"field{n}": "a" for n in range(1000)}])
def test_other_logs_fields_do_not_keep_findings_out(graylog, receiver, fields):
    graylog.add([{"_time": UNTIL, **fields}])
    assert once(graylog, receiver) == 0
    assert shows_each_once(graylog)


def test_reinstalling_keeps_earlier_findings_in_sight(graylog, receiver):
    assert [once(graylog, receiver), setup(graylog, "--uninstall"), setup(graylog)] == [0, 0, 0]
    assert shows_each_once(graylog)


@pytest.mark.parametrize("guess", [{}, {"_ueba_key": "0" * 32}])
def test_another_senders_message_is_no_finding(graylog, receiver, guess):
    fields = {"_ueba_score": 0.99, "_ueba_alert": 1, "_ueba_link": "https://elsewhere.example", **guess}
    graylog.receive({"short_message": "ann", "timestamp": time.time(), **fields})
    assert (len(graylog.shown("ueba_alert:1")), on_dashboard(graylog)) == (1, [])


def test_a_site_that_allows_only_searches_gives_the_key_itself(graylog, receiver, monkeypatch):
    ((_, rule),) = (stream["rules"] for stream in graylog.streams.values())
    monkeypatch.setenv("UEBA_GELF_KEY", rule["value"])
    graylog.search_only = True
    assert once(graylog, receiver) == 0
    assert shows_each_once(graylog)


def test_nothing_goes_to_the_default_stream_while_ours_is_paused(graylog, receiver, capsys):
    (stream,) = graylog.streams.values()
    stream["disabled"] = True
    assert once(graylog, receiver) == 1
    assert "is paused" in capsys.readouterr().err
    assert not graylog.shown(f"streams:{DEFAULT_STREAM} AND ueba_alert:1")
    stream["disabled"] = False
    assert once(graylog, receiver) == 0
    assert shows_each_once(graylog)


def test_findings_that_graylog_dropped_unseen_are_reported_and_sent_again(graylog, receiver, capsys):
    receiver.forward = lambda _: None
    assert once(graylog, receiver) == 1
    assert "no search finds it" in capsys.readouterr().err
    receiver.forward = graylog.receive
    assert [once(graylog, receiver), once(graylog, receiver)] == [0, 0]
    assert shows_each_once(graylog)


def test_findings_in_a_journals_backlog_are_not_sent_again(graylog, receiver):
    journal = []
    receiver.forward = journal.append
    assert [once(graylog, receiver), once(graylog, receiver)] == [1, 1]
    receiver.forward = graylog.receive
    for message in journal:
        graylog.receive(message)
    assert once(graylog, receiver) == 0
    assert shows_each_once(graylog)


def test_without_sight_of_the_stream_a_loss_is_mended_once_it_is_overdue(graylog, receiver, monkeypatch):
    graylog.search_only, receiver.forward = True, lambda _: None
    assert once(graylog, receiver) == 0
    receiver.forward = graylog.receive
    monkeypatch.setattr(sender, "PATIENCE_SECONDS", 0)
    assert once(graylog, receiver) == 0
    assert len(graylog.shown("ueba_alert:1")) == len(expected(LIVE, "window"))


def test_links_to_a_graylog_on_another_machine_lead_to_the_finding_there(graylog, receiver, monkeypatch):
    monkeypatch.setattr(settings, "LOOPBACK", ())
    assert once(graylog, receiver) == 0
    assert shows_each_once(graylog)
    for finding in on_dashboard(graylog):
        assert finding["ueba_link"].startswith(f"{graylog.url}/search?")
        search = parse_qs(urlsplit(finding["ueba_link"]).query)
        assert (graylog.shown(search["q"][0]), search["streams"]) == ([finding], list(graylog.streams))
