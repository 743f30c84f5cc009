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


@pytest.mark.parametrize("level", ["window", "event"])
def test_a_masked_timeline_is_marked_and_audited_and_holds_no_name(ueba, files, attack, level):
    site, user = f"{files}/events.parquet --people {files}/people.csv", attack["user"]
    ueba(f"run {site} --mask --level {level} --model m --detectors profile --train-until 2026-02-14")
    added = ueba(f"watch add {user} --reason", f"{user} resigned")
    line = f"timeline {site} --model m --at {attack['day']} --why Triage --user"
    shown = ueba(line, user, "--mask")
    pseudonym = shown.out.partition(":")[0]
    assert shown.status == 0 and "> failures_before_success: Logged on after" in shown.out
    assert pseudonym.startswith("user-") and pseudonym in added.out
    assert ueba(line, pseudonym, "--mask").out == shown.out
    refused, unknown, trail = ueba(line, pseudonym), ueba(line, "nobody", "--mask"), ueba("audit")
    assert "add --mask" in refused.err and "know the user" in unknown.err and "nobody" not in unknown.err
    assert all(word in trail.out for word in ("timeline", pseudonym, "Triage"))
    assert ueba(f"features {site} --mask --level {level} -o rows.csv").status == 0
    ueba("score rows.csv --mask --model m -o scored.csv")
    scored = Path("scored.csv").read_text()
    assert "on the watchlist" in scored
    assert user not in "".join([scored, *(each.out + each.err for each in (added, shown, refused, trail))])
    assert "intranet" not in shown.out


def test_an_excluded_person_has_no_timeline(trained, attack):
    assert trained("exclude", attack["user"], "--why", "Agreed").status == 0
    assert "There are no events" in trained("timeline events.parquet --model m --user", attack["user"]).out
