import time
from datetime import date, timedelta

import pytest

from tests.splunk.company import as_rows, as_windows
from tests.splunk.double.scheduler import Scheduler
from tests.splunk.double.splunkd import Splunkd, session_key
from ueba.simulate.company import Company
from ueba.splunk import smoke


@pytest.mark.slow
def test_the_smoke_test_passes_on_the_double_once_the_index_is_private(monkeypatch, capsys):
    monkeypatch.setenv("SPLUNK_TOKEN", session_key("admin"))
    monkeypatch.setenv("SPLUNK_USER_TOKEN", session_key("uma"))
    company = Company(people=40, days=30, start=str(date.today() - timedelta(30)), attacks=False)
    with Splunkd(now=int(time.time()) - 60) as splunkd:
        splunkd.indexes.add("main", as_windows(as_rows(company.events())))
        splunkd.search("| uebasetup action=start readers=user,power", latest="now")
        Scheduler(splunkd).run("UEBA - Score events")
        assert smoke.main([splunkd.address]) == 1
        failed = [line for line in capsys.readouterr().out.splitlines() if not line.startswith("ok")]
        assert failed == ["FAILED An ordinary user finds no scores"]
        splunkd.configure("authorize", "role_user", {"srchIndexesAllowed": "main"})
        assert smoke.main([splunkd.address]) == 0
        assert splunkd.kv.collections["ueba_feedback"] == {}
    assert capsys.readouterr().out.count("ok    ") == 16


def test_a_wrong_token_gets_one_sentence(monkeypatch, capsys):
    for name in smoke.TOKENS:
        monkeypatch.setenv(name, "wrong")
    with Splunkd() as splunkd:
        assert smoke.main([splunkd.address]) == 1
    assert "401" in capsys.readouterr().err
