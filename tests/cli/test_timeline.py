import csv
from pathlib import Path

import pytest


@pytest.fixture
def attack(company):
    return next(row for row in company.labels.to_pylist() if row["kind"] == "brute_force")


def test_a_day_reads_from_the_guesses_to_the_logon(trained, attack):
    status, out, _ = trained(
        "timeline events.parquet --people people.csv --model m --user", attack["user"], "--at", attack["day"]
    )
    marked = [line for line in out.splitlines() if line.startswith("!")]
    assert status == 0 and f"{attack['day']}, session 1" in out
    assert "Failed to log on" in marked[0] and "Logged on once" in marked[1] and "from 203.0.113." in marked[1]
    assert "> failures_before_success: Logged on after" in out


def test_a_case_is_found_in_scored_rows_and_written_as_rows(trained, attack):
    trained("score later.csv --model m -o scored.csv")
    rows = csv.DictReader(Path("scored.csv").read_text().splitlines())
    case = next(row["ueba_case"] for row in rows if row["user"] == attack["user"] and row["ueba_alert"] == "1")
    line = "timeline events.parquet --people people.csv --model m --rows scored.csv --case"
    assert trained(line, case, "-o", "steps.csv").status == 0
    steps = list(csv.DictReader(Path("steps.csv").read_text().splitlines()))
    assert any("failures_before_success" in step["signal"] for step in steps)
    assert "would replace another file" in trained(line, case, "-o", "scored.csv").err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "either --user or --case"),
        ("--user nobody", "know the user 'nobody'"),
        ("--case c1", "give --rows"),
        ("--case c1 --rows later.csv", "no case 'c1'"),
        ("--user sales001 --at yesterday", "a date such as"),
    ],
)
def test_what_cannot_be_shown_is_refused_in_a_sentence(trained, words, message):
    status, _, err = trained(f"timeline events.parquet --model m {words}")
    assert status in (1, 2) and message in err


def test_a_day_without_events_says_so(trained):
    assert "no events of sales001" in trained("timeline events.parquet --model m --user sales001 --at 2020-01-01").out


def test_the_watchlist_is_kept_and_shows_in_scored_rows(trained):
    assert "Watching sales001 until" in trained("watch add Sales001 --reason Resigned --who ann").out
    assert "No model knows the user 'sales999'" in trained("watch add sales999 --reason Typo").err
    assert all(word in trained("watch list").out for word in ("sales001", "Resigned", "ann"))
    trained("score later.csv --model m -o scored.csv")
    rows = csv.DictReader(Path("scored.csv").read_text().splitlines())
    assert {row["user"] for row in rows if "Resigned" in row["ueba_watch"]} == {"sales001"}
    assert trained("watch remove sales001").status == 0
    assert "not on the watchlist" in trained("watch remove sales001").err
