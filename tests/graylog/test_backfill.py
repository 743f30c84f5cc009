import random

import pyarrow as pa
import pytest

from tests.graylog.company import EVENTS, LIVE, PAST, UNTIL, between, expected, feature_rows, once, publish, received
from tests.graylog.double import TOKEN
from ueba.cli.main import main
from ueba.events.site import Site
from ueba.features.builder import FeatureBuilder
from ueba.graylog.client import Graylog
from ueba.graylog.fields import Fields
from ueba.graylog.messages import Messages
from ueba.graylog.reduce import Reducer
from ueba.graylog.search import HOUR_MS
from ueba.notes import Notes
from ueba.options import DAY
from ueba.store.locations import default_store

SITE = Site()
BUSY = UNTIL + 9 * 3600


def train(graylog, *more):
    return main(["graylog", "train", "--url", graylog.url, "--model", "m", *map(str, more)])


def test_training_from_graylog_equals_training_from_files_and_a_retraining_keeps_its_choices(graylog, gelf_input):
    publish("window")
    by_files = expected(LIVE, "window")
    default_store().delete("m")
    graylog.add(EVENTS)
    assert train(graylog, "--until", UNTIL + 500, "--budget", 100, "--detectors", "profile") == 0
    assert once(graylog, gelf_input) == 0
    assert received(gelf_input) == by_files

    assert train(graylog, "--until", UNTIL + 7 * DAY) == 0
    first, second = (default_store().open("m", version).info["report"] for version in (1, 2))
    assert first["rows"] == len(feature_rows(PAST, "window")) < second["rows"]
    assert (second["budget"], list(second["weights"])) == (100, ["profile"])
    assert once(graylog, gelf_input) == 0
    assert received(gelf_input) == by_files


def test_an_empty_period_is_named(graylog, capsys):
    assert train(graylog, "--until", "2026-03-01", "--days", 28) == 1
    assert "no messages from 2026-02-01T00:00:00.000Z to 2026-03-01" in capsys.readouterr().err


def both_ways(double):
    """The window rows from messages and from counts, how many rows the counts took, and the notes."""
    client, notes = Graylog(double.url, TOKEN), Notes()
    messages = Messages(client, Fields.of(client, SITE))
    period = (int(BUSY * 1000), int(BUSY * 1000) + HOUR_MS)
    raw, reduced = list(messages.events(*period)), list(Reducer(messages, SITE, notes).events(*period))
    results = []
    for parts in (raw, reduced):
        builder = FeatureBuilder(SITE, Notes())
        for part in parts:
            builder.add(part)
        results.append(builder.finish().to_pylist())
    assert results[0] == results[1] != []
    return sum(map(len, reduced)) / sum(map(len, raw)), " ".join(map(str, notes))


def crowd(event, size=1200):
    rng = random.Random(0)
    return [
        {"_time": BUSY + rng.randrange(3_600_000) / 1000, **event(rng, f"u{rng.randrange(5)}")} for _ in range(size)
    ]


def canonical(rng, user):
    if rng.random() < 0.5:
        return {"user": user, "activity": "logon", "action": rng.choice(["success", "failure"]), "dest": "a"}
    return {"user": user, "activity": "web", "url_domain": rng.choice("xy") + ".example", "bytes": rng.randrange(999)}


def winlogbeat(rng, user):
    fields = {
        "event_id": rng.choice([4624, 4625]),
        "channel": "Security",
        "computer_name": "dc1",
        "record_id": rng.random(),
    }
    fields.update(event_data_TargetUserName=user, event_data_LogonType="2")
    return {"winlogbeat_@timestamp": str(rng.random()), **{f"winlogbeat_winlog_{k}": v for k, v in fields.items()}}


@pytest.mark.parametrize("event", [canonical, winlogbeat])
def test_counts_give_the_same_features_from_fewer_rows(any_graylog, event):
    any_graylog.add(crowd(event))
    any_graylog.add(
        [
            {"_time": BUSY + 1, "user": "u1", "activity": "process", "process": "not-in-the-trial.exe"},
            {"_time": BUSY + 2, "user": "u1", "activity": "logon", "count": 7},
            {"_time": BUSY + 3, "user": "u1", "activity": "logon", "ueba_score": 0.9},
            {"_time": BUSY + 4, "message": "sshd[1]: Accepted password for u2 from 192.0.2.1 port 22 ssh2"},
        ]
    )
    share, _ = both_ways(any_graylog)
    assert share < 0.35


def test_a_quarter_with_several_values_in_a_field_is_read_message_by_message(any_graylog):
    any_graylog.add([*crowd(canonical), {"_time": BUSY, "user": "u1", "activity": "logon", "dest": ["a", "b"]}])
    assert "counts did not add up: 1." in both_ways(any_graylog)[1]


def test_events_that_need_their_text_are_not_counted(graylog):
    def event(rng, user):
        return {
            "EventID": 4625,
            "Channel": "Security",
            "TargetUserName": user,
            "full_message": f"Source Network Address:\t10.0.0.{rng.randrange(3)}",
        }

    graylog.add(crowd(event, 200))
    assert both_ways(graylog) == (1, "Days read message by message, as their trial did not agree: 1.")


def test_simulated_events_count_to_the_same_features(graylog):
    graylog.add(pa.concat_tables([between(EVENTS, BUSY, BUSY + 3600)] * 3).drop_columns(["count"]))
    assert both_ways(graylog)[0] < 0.65, "a third, apart from the trial's quarter hour"
