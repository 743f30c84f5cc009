import csv

from ueba.cli.main import main

EVENTS = """_time,EventCode,TargetUserName,Computer,note
1772452800,4624,ann,ws1,
1772452801,4625,ann,ws1,
1772452802,4624,WS1$,ws1,
1772452803,4624,,ws1,
1772452804,4608,ann,ws1,
someday,4624,ann,ws1,
1772452805,,,,hello
"""


def test_every_row_is_accounted_for(tmp_path):
    (tmp_path / "events.csv").write_text(EVENTS)
    assert main(["inspect", str(tmp_path / "events.csv"), "-o", str(tmp_path / "out.csv")]) == 0
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert sorted((row["source"], row["outcome"], row["rows"], row["example"][:16]) for row in rows[:6]) == [
        ("Unknown source", "dropped", "1", "_time=1772452805"),
        ("Windows Security", "dropped", "1", "4608"),
        ("Windows Security", "dropped", "1", "someday"),
        ("Windows Security", "recognised", "2", ""),
        ("Windows Security", "unattributed", "1", "WS1$"),
        ("Windows Security", "unattributed", "1", "_time=1772452803"),
    ]
    assert [row["reason"] for row in rows if row["outcome"] == "found"] == ["logon", "logon_failed"]
    empty = {name for row in rows if row["outcome"] == "no data" for name in row["example"].split(", ")}
    assert {"sent_emails", "4104_events", "impossible_travel"} <= empty
    assert not {"num_logins", "avg_sec_bet_f_logins", "WorkstationName"} & empty


def test_it_prints_tables_or_one_sentence(tmp_path, capsys):
    (tmp_path / "events.csv").write_text(EVENTS)
    assert main(["inspect", str(tmp_path / "events.csv")]) == 0
    assert "Features with no data" in capsys.readouterr().out
    (tmp_path / "events.csv").write_text("colour,size\nred,4\n")
    assert main(["inspect", str(tmp_path / "events.csv")]) == 1
    assert "the fields seen are colour, size" in capsys.readouterr().err


def test_it_says_which_signals_are_fed_and_what_the_others_lack(tmp_path):
    (tmp_path / "events.csv").write_text(EVENTS)
    assert main(["inspect", str(tmp_path / "events.csv"), "-o", str(tmp_path / "out.csv")]) == 0
    rows = [
        row for row in csv.DictReader((tmp_path / "out.csv").read_text().splitlines()) if row["source"] == "Signals"
    ]
    needs = {name: row["reason"] for row in rows for name in row["example"].split(", ")}
    assert needs["failures_before_success"] == needs["log_cleared"] == ""
    assert (needs["accounts_tried"], needs["new_agent"], needs["mfa_fatigue"]) == ("src", "user_agent", "activity=mfa")
    assert needs["forwarding_outside"] == "a source that logs such operations"
