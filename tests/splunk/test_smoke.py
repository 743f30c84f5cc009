import time

import pytest

from tests.splunk.double.splunkd import Splunkd, session_key
from ueba.options import DAY
from ueba.splunk import smoke


@pytest.mark.slow
def test_the_smoke_test_passes_on_the_double(monkeypatch, capsys):
    monkeypatch.setenv("SPLUNK_TOKEN", session_key("admin"))
    with Splunkd() as splunkd:
        logon = {"tag": "authentication", "user": "ana", "action": "success"}
        splunkd.indexes.add("main", [{**logon, "_time": time.time() - DAY * step / 10} for step in range(60)])
        assert smoke.main([splunkd.address]) == 0
        assert splunkd.kv.collections["ueba_feedback"] == {}
    assert capsys.readouterr().out.count("ok    ") == 7


def test_a_wrong_token_gets_one_sentence(monkeypatch, capsys):
    monkeypatch.setenv("SPLUNK_TOKEN", "wrong")
    with Splunkd() as splunkd:
        assert smoke.main([splunkd.address]) == 1
    assert "401" in capsys.readouterr().err
