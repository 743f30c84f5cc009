"""`cases` and `rules`."""

import re
from pathlib import Path

import pytest

from tests.cli.rows import alerts
from tests.engine.support import event, office, programs, rows_of
from ueba.files.writing import write_table


@pytest.fixture
def outbreak(ueba):
    usual = programs(42)
    locker = [event(41, f"u{p}", "process", process="locker.exe") for p in range(8)]
    write_table(rows_of([*office(42), *usual, *locker, event(41, "u19", "usb", count=900)]), Path("rows.csv"))
    assert (
        ueba(
            "run rows.csv --detectors profile --train-until 2026-02-15 --model m -o scored.csv --report report.html"
        ).status
        == 0
    )
    return next(row["ueba_case"] for row in alerts("scored.csv") if "locker.exe" in row["ueba_reason"])


def test_the_queue_is_of_cases_with_their_members_one_step_away(ueba, outbreak):
    queue = ueba("cases list scored.csv").out
    assert "2 alerts in 2 cases" in queue and queue.index("u19") < queue.index("and 7 more") and outbreak in queue
    members = ueba(f"cases list scored.csv --case {outbreak}").out
    assert "8 rows of 8 users" in members and all(f"u{p} " in members for p in range(8))
    assert f"The 8 rows of case {outbreak}" in Path("report.html").read_text(encoding="utf-8")
    assert "no alert of the case 'c1'" in ueba("cases list scored.csv --case c1").err


def test_a_rule_is_previewed_saved_counted_and_removed(ueba, outbreak):
    rule = "scored.csv --value process=locker.exe --group everyone --reason drill --who ana"
    assert "would have removed 1 of 2 alerts" in ueba(f"rules preview {rule}").out
    assert "no rules yet" in ueba("rules").out
    rule_id = ueba(f"rules add {rule}").out.split("rules remove ")[1].split("`")[0]
    assert "hold 1 alert" in ueba("score scored.csv --model m --checkpoint live -o again.csv").err
    assert ueba("rules list").out.splitlines()[-1].split()[-3:] == ["8", "ana", "drill"]
    assert ueba(f"rules remove {rule_id}").status == 0
    assert "hold 2 alerts" in ueba("score scored.csv --model m -o again.csv").err


def test_a_case_is_handed_over_read_and_closed(ueba, outbreak):
    assert ueba(f"cases update {outbreak} --status in_progress --owner bo --who ana --notes", "Ask IT").status == 0
    mine = ueba("cases list scored.csv --owner bo").out
    assert all(each in mine for each in (outbreak, "in_progress", "Ask IT")) and "u19" not in mine
    story = ueba(f"cases show scored.csv --case {outbreak} --report ticket.html").out
    for told in (story, Path("ticket.html").read_text(encoding="utf-8")):
        assert "Also in this case: u" in told and "handed it to bo" in told
    ueba(f"cases update {outbreak} --status closed")
    assert outbreak not in ueba("cases list scored.csv --status open").out
    assert re.search(r"Closed without a verdict +1\n", ueba("cases summary scored.csv").out)
    assert "no case 'nope'" in ueba("cases update nope --status closed").err


def test_risk_gives_reasons_for_rows_that_were_only_scored(ueba, outbreak):
    ueba("score rows.csv --model m -o plain.csv")
    assert "USB storage 900 times" in ueba("risk plain.csv").out
