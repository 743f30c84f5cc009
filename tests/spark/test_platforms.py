import pytest

from tests.graylog.company import LIVE, expected, feature_rows, publish, received
from tests.graylog.double import TOKEN, GraylogDouble
from tests.graylog.inputs import GelfInput
from ueba.errors import InputError
from ueba.splunk.packing import unpack

pytestmark = pytest.mark.slow


def test_alerts_reach_graylog_and_rows_take_splunks_form(steps, lake, monkeypatch):
    publish("window")
    rows = lake(feature_rows(LIVE, "window"))[1]
    scored, alerts = steps.score(rows, model="m"), expected(LIVE, "window")
    monkeypatch.setenv("GRAYLOG_TOKEN", TOKEN)
    with GraylogDouble() as graylog, GelfInput(forward=graylog.receive) as gelf:
        assert steps.send_to_graylog(scored, url=graylog.url, gelf=gelf.url) == len(alerts) > 0
        assert received(gelf) == alerts and all(message["_ueba_reason"] for message in gelf.messages)

    indexed = unpack(steps.for_splunk(scored.where("ueba_alert = 1")).toArrow()).to_pylist()
    assert sorted((row["user"], float(row["_time"]), float(row["ueba_score"])) for row in indexed) == alerts
    assert all(row["ueba_reason"] and row["ueba_feature"] for row in indexed)
    with pytest.raises(InputError, match="give rows that have been scored"):
        steps.for_splunk(rows)
