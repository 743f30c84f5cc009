import csv
import re
import time

import pyarrow.compute as pc
import pytest
import urllib3

from tests.graylog.company import (
    COMPANY,
    EVENTS,
    LEVELS,
    LIVE,
    PAST,
    UNTIL,
    alerts,
    between,
    expected,
    feature_rows,
    flags,
    once,
    publish,
    received,
    service,
)
from tests.graylog.inputs import GelfInput
from tests.graylog.opensearch import wait_for
from tests.graylog.system import FORBIDDEN_STREAM
from tests.notify.doubles import PagerDutyDouble, SlackDouble, WebhookDouble
from tests.splunk.company import as_rows
from tests.splunk.double.process import run_command
from tests.store.servers import free_port
from ueba.alerts.verdicts import Feedback
from ueba.cli.main import main
from ueba.console.sources import Kept
from ueba.engine import Engine
from ueba.evaluation import days
from ueba.files.writing import write_table
from ueba.graylog.search import iso
from ueba.graylog.settings import load
from ueba.graylog.source import Source
from ueba.notes import Notes
from ueba.notify import Slack, outbox
from ueba.options import DAY, HOUR
from ueba.store.locations import default_store

USER = LIVE["user"][0].as_py()
OTHERS = LIVE.filter(pc.field("user") != USER)
QUIET_DAY = between(OTHERS, UNTIL, UNTIL + DAY)


def failures(count, at, user=USER):
    event = {"user": user, "activity": "logon", "action": "failure", "src": "203.0.113.9", "dest": "vault"}
    return [{**event, "_time": at + n} for n in range(count)]


def about(gelf_input, user=USER):
    return [message for message in gelf_input.messages if message["_user"] == user]


@pytest.mark.parametrize("level", LEVELS)
def test_the_same_events_give_the_same_scores_as_in_splunk_and_the_cli(any_graylog, gelf_input, level, tmp_path):
    publish(level)
    any_graylog.add(LIVE)
    assert once(any_graylog, gelf_input, "--page-size", 130) == 0

    events, rows, scored = (str(tmp_path / f"{name}.csv") for name in ("events", "rows", "scored"))
    write_table(LIVE, events)
    assert main(["features", events, "--level", level, "-o", rows]) == 0
    assert main(["score", rows, "--model", "m", "-o", scored]) == 0
    with (tmp_path / "scored.csv").open(newline="") as file:
        by_cli = alerts(csv.DictReader(file))
    splunk_rows = run_command("uebafeatures", [f"level={level}"], as_rows(LIVE)[::-1]).rows
    by_splunk = alerts(run_command("uebascore", ["model=m"], splunk_rows).rows)

    assert len(by_cli) > 5
    assert received(gelf_input) == by_cli == by_splunk


@pytest.mark.parametrize("level", LEVELS)
def test_runs_continue_and_never_read_their_own_findings(graylog, level, capsys):
    publish(level)
    graylog.search_only = True  # the search API is enough
    with GelfInput(forward=graylog.receive) as gelf_input:
        graylog.add(LIVE)
        assert once(graylog, gelf_input, "--since", "2026-02-09") == 0
        assert received(gelf_input) == expected(LIVE, level)
        capsys.readouterr()
        assert once(graylog, gelf_input, "--since", "2026-02-09") == 0
        assert received(gelf_input) == expected(LIVE, level)
        assert re.findall(r'"messages": (\d+)', capsys.readouterr().err) == ["0"]


@pytest.mark.parametrize("level", LEVELS)
def test_events_that_arrive_day_by_day_score_as_they_do_at_once(graylog, gelf_input, level):
    publish(level)
    for day in range(7):
        graylog.add(between(LIVE, UNTIL + day * DAY, UNTIL + (day + 1) * DAY))
        assert once(graylog, gelf_input) == 0
    assert received(gelf_input) == expected(LIVE, level)


@pytest.mark.parametrize("level", LEVELS)
def test_groups_and_time_zones_come_from_the_model_when_no_people_file_is_given(graylog, gelf_input, level):
    engine = Engine(default_store(), Notes())
    engine.train(feature_rows(PAST, level, COMPANY.people), "m", budget=100, detectors=["profile"])
    graylog.add(LIVE)
    assert once(graylog, gelf_input) == 0
    assert received(gelf_input) == alerts(engine.score(feature_rows(LIVE, level), "m").rows.to_pylist())
    assert {message["_ueba_status"] for message in gelf_input.messages} == {"own"}


def test_days_are_each_users_own_and_one_that_was_cut_is_left_out(graylog, gelf_input, tmp_path):
    engine, rows = Engine(default_store(), Notes()), feature_rows(EVENTS, "window", COMPANY.people)
    engine.train(days.between(rows, end=UNTIL), "m", budget=100, detectors=["profile"])
    write_table(COMPANY.people, tmp_path / "people.csv")
    for day in range(-1, 7):
        graylog.add(between(EVENTS, UNTIL + day * DAY, UNTIL + (day + 1) * DAY))
    assert once(graylog, gelf_input, "--people", tmp_path / "people.csv", "--page-size", 130) == 0
    assert received(gelf_input) == alerts(engine.score(days.between(rows, UNTIL), "m").rows.to_pylist())


def test_a_backlog_behind_the_cursor_scores_as_it_does_on_time(graylog, gelf_input):
    publish("window")
    assert once(graylog, gelf_input) == 0
    graylog.add(LIVE)
    assert once(graylog, gelf_input, "--page-size", 50) == 0
    assert received(gelf_input) == expected(LIVE, "window")


def test_late_events_join_their_window_and_alert_once(any_graylog, gelf_input):
    publish("window")
    any_graylog.add(between(OTHERS, UNTIL, UNTIL + 2 * DAY))
    assert once(any_graylog, gelf_input, "--page-size", 200) == 0
    assert not about(gelf_input)
    for more in (failures(40, UNTIL + 10 * HOUR), [], failures(5, UNTIL + 11 * HOUR)):
        any_graylog.add(more)
        assert once(any_graylog, gelf_input, "--page-size", 200) == 0
    (finding,) = about(gelf_input)
    observed = dict(zip(finding["_ueba_feature"].split("\n"), finding["_ueba_observed"].split("\n")))
    assert (finding["_time"], observed["num_f_logins"]) == (f"{UNTIL:.0f}", "40.0")


def test_a_week_offline_is_scored_and_what_comes_later_still_is_counted_once(graylog, gelf_input, capsys):
    publish("window")
    graylog.add([*QUIET_DAY.to_pylist(), *failures(1, UNTIL + 8 * DAY, "other")])
    assert once(graylog, gelf_input) == 0
    graylog.add([*failures(40, UNTIL + 10 * HOUR), *failures(1, UNTIL + 20 * DAY, "other")])
    assert (once(graylog, gelf_input), len(about(gelf_input))) == (0, 1)
    graylog.add(failures(7, UNTIL + 11 * HOUR))
    assert [once(graylog, gelf_input), once(graylog, gelf_input)] == [0, 0]
    assert re.findall(r"left to training: (\d+)", capsys.readouterr().err) == ["7"]


def test_a_window_is_sent_again_when_it_turns_high(graylog, gelf_input):
    publish("window")
    graylog.add(QUIET_DAY)
    event = {"user": USER, "activity": "logon", "action": "failure"}
    for size in (1, 1, 1, 1, 1, 2, 3, 50, 500):
        graylog.add([{**event, "_time": UNTIL + 10 * HOUR}] * size)
        assert once(graylog, gelf_input) == 0
    medium, high = about(gelf_input)
    assert (medium["_ueba_severity"], high["_ueba_severity"]) == ("medium", "high")
    assert medium["_ueba_id"] == high["_ueba_id"]


@pytest.mark.parametrize("search_only", [True, False])
@pytest.mark.parametrize("prefix", ["winlogbeat_winlog_", "winlog_"])
def test_windows_events_are_read_under_beats_names(graylog, gelf_input, prefix, search_only):
    publish("window")
    graylog.search_only = search_only
    data = {"TargetUserName": USER.upper(), "TargetDomainName": "CORP", "LogonType": "3"}
    event = {"event_id": 4625, "channel": "Security", **{f"event_data_{name}": value for name, value in data.items()}}
    graylog.add([{"_time": UNTIL + n, **{prefix + name: value for name, value in event.items()}} for n in range(300)])
    assert once(graylog, gelf_input) == 0
    (finding,) = about(gelf_input)
    assert "300" in finding["_ueba_reason"]
    assert 'timestamp:["2026-02-09 00:00:00.000" TO "2026-02-10 00:00:00.000"}' in finding["_ueba_search"]

    stranger = {prefix + name: value for name, value in {**event, "event_data_TargetDomainName": "LAB"}.items()}
    graylog.add([{"_time": UNTIL + DAY + n, **stranger} for n in range(300)])
    assert once(graylog, gelf_input) == 0
    assert gelf_input.messages[-1]["_user"] == f"lab\\{USER}"


NXLOG = {"EventID": 4625, "Channel": "Security", "TargetUserName": USER, "LogonType": "3", "IpAddress": "203.0.113.9"}
CLOUDTRAIL = {"event_source": "signin.amazonaws.com", "event_name": "ConsoleLogin", "source_address": "203.0.113.9"}
FORTIGATE = {"logid": "0101039426", "type": "event", "action": "ssl-login-fail", "remip": "203.0.113.9"}
PIPELINE = {"user_name": USER, "source_ip": "203.0.113.9", "event_outcome": "failure", "event_type": "login"}


@pytest.mark.parametrize("search_only", [True, False])
@pytest.mark.parametrize(
    ("fields", "dest"),
    [
        (NXLOG, "vault"),
        ({**CLOUDTRAIL, "user_type": "IAMUser", "user_name": USER, "consoleLogin": "Failure"}, "signin.amazonaws.com"),
        ({**FORTIGATE, "user": USER, "devname": "vault", "date": "2026-02-09", "time": "01:00:00"}, "vault"),
        (PIPELINE, "vault"),
    ],
    ids=["nxlog", "cloudtrail", "fortigate", "pipeline"],
)
def test_graylogs_own_names_are_asked_for_and_understood(graylog, fields, dest, search_only):
    graylog.search_only = search_only
    graylog.add([{"_time": UNTIL, "source": "vault", **fields}])
    source = Source(load(None, {"url": graylog.url}), default_store())
    (event,) = source.canonical(source.messages().events(UNTIL * 1000, UNTIL * 1000 + 1), Notes()).to_pylist()
    wanted = {"user": USER, "activity": "logon", "action": "failure", "src": "203.0.113.9", "dest": dest}
    assert {name: event.get(name) for name in wanted} == wanted


def test_logs_that_are_not_events_are_counted_and_passed(graylog, gelf_input, capsys):
    publish("window")
    graylog.add([{"_time": UNTIL + 5, "message": "disk is full"}])
    assert once(graylog, gelf_input) == 0
    assert "no mapping recognises them: 1" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("fault", "said"), [("token", "expired"), ("stream", "403"), (503, "503"), ("cut", "Incomplete"), ("gelf", "GELF")]
)
def test_a_failure_is_one_sentence_and_loses_nothing(graylog, gelf_input, fault, said, monkeypatch, capsys):
    publish("window")
    graylog.add(LIVE)
    wrong = {"stream": ["--streams", FORBIDDEN_STREAM], "gelf": ["--gelf", f"tcp://127.0.0.1:{free_port()}"]}
    graylog.faults = [None] * 25 + [fault] * 6 if fault in (503, "cut") else []
    with monkeypatch.context() as patch:
        if fault == "token":
            patch.setenv("GRAYLOG_TOKEN", "expired")
        assert once(graylog, gelf_input, "--page-size", 130, *wrong.get(fault, ())) == 1
    assert said in capsys.readouterr().err.splitlines()[-1]
    assert once(graylog, gelf_input) == 0
    assert received(gelf_input) == expected(LIVE, "window")


def test_people_are_told_once_even_while_a_service_or_the_input_is_down(graylog, gelf_input, monkeypatch, capsys):
    publish("window")
    graylog.add(LIVE)
    monkeypatch.setattr(Slack, "interval_seconds", 0)
    monkeypatch.setattr(outbox, "BACKOFF_SECONDS", (60,))
    with SlackDouble() as slack, PagerDutyDouble() as pager:
        monkeypatch.setattr("ueba.notify.PagerDuty.interval_seconds", 0)
        secrets = {"SLACK_URL": slack.url, "PAGERDUTY_KEY": pager.routing_key, "PAGERDUTY_URL": pager.url}
        for name, value in secrets.items():
            monkeypatch.setenv(f"UEBA_{name}", value)
        slack.fail_next(503, 2)
        assert once(graylog, gelf_input, "--gelf", f"tcp://127.0.0.1:{free_port()}") == 1
        paged = len(pager.received)
        assert [once(graylog, gelf_input) for _ in range(3)] == [1, 0, 0]
    high = [message for message in gelf_input.messages if message["_ueba_severity"] == "high"]
    assert len(pager.received) == paged == len(high) > 0
    assert {each["links"][0]["href"] for each in pager.received} == {each["_ueba_link"] for each in high}
    posted = [re.search(r"/findings/(\w+)", str(message))[1] for message in slack.received]
    assert sorted(posted) == sorted(message["_ueba_id"] for message in gelf_input.messages)
    errors = capsys.readouterr().err
    assert "Delivery to Slack failed" in errors
    assert not any(secret in errors for secret in secrets.values())


def test_two_services_that_see_one_attack_open_one_incident(graylog, gelf_input, monkeypatch):
    for level in LEVELS:
        publish(level, model=level)
    graylog.add(QUIET_DAY)
    graylog.add(failures(900, UNTIL + 10 * HOUR))
    with PagerDutyDouble() as pager:
        monkeypatch.setenv("UEBA_PAGERDUTY_KEY", pager.routing_key)
        monkeypatch.setenv("UEBA_PAGERDUTY_URL", pager.url)
        assert [once(graylog, gelf_input, "--model", level) for level in LEVELS] == [0, 0]
    assert [message["_ueba_change"] for message in about(gelf_input)].count("opened") == 1
    assert len({page["dedup_key"] for page in pager.received if page["payload"]["source"] == USER}) == 1


def test_an_incident_is_resolved_once_when_its_case_closes(graylog, gelf_input, monkeypatch):
    publish("window")
    graylog.add(failures(900, UNTIL + 10 * HOUR))
    with PagerDutyDouble() as pager:
        monkeypatch.setenv("UEBA_PAGERDUTY_KEY", pager.routing_key)
        monkeypatch.setenv("UEBA_PAGERDUTY_URL", pager.url)
        assert [once(graylog, gelf_input) for _ in range(2)] == [0, 0]
        (finding,) = about(gelf_input)
        assert pager.open == {finding["_ueba_case"]}
        store = default_store()
        Feedback(store).give(Kept(store).findings.get(finding["_ueba_id"])["row"], "benign", "ana", "")
        assert [once(graylog, gelf_input) for _ in range(2)] == [0, 0]
    assert [page["event_action"] for page in pager.received] == ["trigger", "resolve"]
    assert not pager.open


def test_graylogs_times_stay_utc_whatever_the_zone_of_sources(graylog, gelf_input):
    publish("event")
    graylog.add(LIVE)
    assert once(graylog, gelf_input, "--source-tz", "Asia/Tokyo") == 0
    assert received(gelf_input) == expected(LIVE, "event")


@pytest.mark.parametrize(("days", "warned"), [(3, True), (25, False)])
def test_a_token_that_will_soon_expire_is_warned_of(graylog, gelf_input, days, warned, capsys):
    publish("window")
    expiry = iso(round((time.time() + days * DAY) * 1000))
    graylog.tokens[0]["expires_at"] = expiry
    graylog.tokens.append({"last_access": "2026-01-01T00:00:00.000Z", "expires_at": "2026-01-02T00:00:00.000Z"})
    assert once(graylog, gelf_input) == 0
    assert re.findall(r"The token expires at (\S+);", capsys.readouterr().err) == [expiry] * warned


def test_a_service_that_waits_for_graylogs_heap_stops_at_once(graylog, gelf_input):
    publish("window")
    graylog.search_only = True
    graylog.add(LIVE)
    with service(graylog, gelf_input, "--search-memory", 1, "--page-size", 500) as running:
        wait_for(
            lambda: re.search(
                rb"wait_seconds_total\S+ [1-9]", urllib3.request("GET", f"{running.address}/metrics").data
            )
        )
    assert running.log[-1]["message"] == "Stopped."
    assert once(graylog, gelf_input) == 0
    assert received(gelf_input) == expected(LIVE, "window")


def test_a_webhook_is_verified_with_the_sites_own_authority(graylog, gelf_input, certificate, monkeypatch):
    publish("window")
    graylog.add(failures(900, UNTIL + 10 * HOUR))
    monkeypatch.setenv("no_proxy", "*")
    with WebhookDouble(certificate.context) as hook:
        monkeypatch.setenv("UEBA_WEBHOOK_URL", hook.url)
        assert once(graylog, gelf_input, "--ca-file", certificate.file) == 0
    assert [(message["user"], message["span"]) for message in hook.received] == [(USER, DAY)]


def test_a_second_writer_is_noticed(graylog, capsys):
    publish("window")
    graylog.add(LIVE)
    store = default_store()

    def interfere(_message):
        store.save_checkpoint("m", "graylog", store.checkpoint("m", "graylog"), {}, {})

    with GelfInput(forward=interfere) as gelf_input:
        assert once(graylog, gelf_input) == 1
    assert "checkpoint graylog" in capsys.readouterr().err


def test_a_model_of_another_level_starts_afresh(graylog, gelf_input):
    graylog.add(LIVE)
    for level in LEVELS:
        publish(level)
        gelf_input.messages.clear()
        assert once(graylog, gelf_input) == 0
        # Its cases go on, so other rows may alert than would at once.
        scored = Engine(default_store(), Notes()).score(feature_rows(LIVE, level), "m").rows.to_pylist()
        assert set() < set(received(gelf_input)) <= {(row["user"], row["_time"], row["ueba_score"]) for row in scored}


def test_wrong_settings_end_the_service_at_once(graylog, gelf_input, monkeypatch, capsys):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    assert main(["graylog", "run", *flags(graylog, gelf_input), "--listen", f"127.0.0.1:{free_port()}"]) == 1
    assert "There is no model m" in capsys.readouterr().err


def test_the_service_outlasts_an_outage_takes_up_a_new_version_and_stops_cleanly(graylog, gelf_input):
    def get(path):
        return urllib3.request("GET", running.address + path, retries=False)

    publish("window")
    graylog.add(QUIET_DAY)
    with service(graylog, gelf_input) as running:
        wait_for(lambda: b'ueba_model_version{model="m"} 1.0\n' in get("/metrics").data)
        graylog.faults = [403] * 1000
        wait_for(lambda: get("/health").status == 503)
        publish("window")
        graylog.add(failures(60, time.time() - 100))
        graylog.faults = []
        (finding,) = wait_for(lambda: about(gelf_input))
        wait_for(lambda: get("/health").data == b"ok\n")
        metrics = get("/metrics").data.decode()
    assert finding["_ueba_model"] == "m:2"
    assert f'ueba_messages_total{{model="m"}} {len(QUIET_DAY) + 60}.0\n' in metrics
    assert any(line["level"] == "error" and "403" in line["message"] for line in running.log)
    assert running.log[-1]["message"] == "Stopped."
