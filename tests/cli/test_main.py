import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli import reference
from ueba import options
from ueba.cli.main import COMMANDS, build_parser
from ueba.options import TIME


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("bogus", 2, "invalid choice"),
        ("score later.csv -o x.csv", 2, "--model"),
        ("score later.csv --model m -o x.csv --bogus", 2, "--bogus; see `ueba score --help`"),
        ("score later.csv --model m -o x.csv --budget lots", 2, "budget cannot be 'lots'"),
        ("score later.csv --model other -o x.csv", 1, "no model other"),
        ("score missing.csv --model m -o x.csv", 1, "missing.csv"),
        ("score people.csv --model m -o x.csv", 1, "lack _time"),
        ("score later.csv --model m -o x.xlsx", 2, "what format"),
        ("score later.csv --model m -o nowhere/x.csv", 2, "Cannot write nowhere/x.csv"),
        ("features people.csv -o people.csv", 2, "would replace"),
        ("run events.parquet --people people.csv -o people.csv", 2, "would replace"),
        ("run events.parquet -o x.csv --report x.csv", 2, "would replace"),
        ("run events.parquet --report labels.csv", 2, "ends in .html"),
        ("run events.parquet --report -", 2, "ends in .html"),
        ("run events.parquet --train-until 03/04/2026", 2, "such as 2026-03-31"),
        ("run events.parquet --train-until 2020-01-01", 1, "none to train on"),
        ("run events.parquet --checkpoint c", 2, "add --model"),
        ("run events.parquet --limit 0", 2, "limit cannot be"),
        ("run events.parquet rows.csv", 1, "mixes events with feature rows"),
        ("demo --size 50000 --days 365", 2, "lower --size"),
        ("demo --days 1", 2, "from 21"),
        ("demo --save .", 2, "already has"),
        ("risk later.csv", 1, "no ueba_score"),
        ("evaluate earlier.csv --model m", 1, "No row is later"),
        ("evaluate rows.csv --model m --recipe window", 2, "is for training"),
        ("evaluate rows.csv --labels people.csv", 1, "lack a user or day"),
        ("feedback undo u1", 1, "no verdict or incident"),
    ],
)
def test_a_failure_is_one_sentence_and_writes_nothing(trained, line, status, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = trained(line)
    assert (outcome.status, outcome.out) == (status, "")
    assert re.fullmatch(r"ueba: .+; .+\.\n", outcome.err) and cause in outcome.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_failure_names_the_dropped_rows_behind_it(ueba):
    Path("events.csv").write_text("_time,user\n2026-03-02,ann\nsomeday,ann\nsomeday,bo\n")
    assert re.fullmatch(r"ueba: .*too little history \(.*unreadable: 2\); .+\.\n", ueba("run events.csv").err)


def test_events_that_are_all_left_out_say_why(ueba):
    Path("events.csv").write_text("_time,user\n2026-03-02,WS1$\n")
    assert "the account is a machine's or built in (such as 'WS1$')" in ueba("features events.csv -o -").err


def test_options_that_rows_cannot_use_are_a_warning(trained):
    assert re.match(r"Warning: .* without --people", trained("features rows.csv --people people.csv -o x.csv").err)


def test_an_internal_fault_has_no_traceback(trained, monkeypatch):
    monkeypatch.delenv("UEBA_DEBUG", raising=False)
    monkeypatch.setattr("ueba.cli.inputs.read_rows", lambda *_: 1 / 0)
    outcome = trained("risk later.csv")
    assert outcome.status == 70 and outcome.err.count("\n") == 1 and "ZeroDivisionError" in outcome.err


def test_help_names_every_command_and_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "ueba.cli", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert set(COMMANDS) <= set(done.stdout.split())
    assert not {"numpy", "pyarrow", "rich", "jinja2", "urllib3"} & set(done.stderr.split())


@pytest.mark.parametrize("command", ["features", "train", "score", "explain"])
def test_every_spl_option_is_a_flag_of_its_command_and_of_run(command):
    declared = {f"--{option.name}" for option in getattr(options, command.upper())}
    parsers = dict(reference.commands(build_parser()))
    for name in (command, "run"):
        assert declared <= set(re.findall(r"--\w+", parsers[f"ueba {name}"].format_help()))


@pytest.mark.parametrize("text", ["2026-03-31", "2026-03-31T00:00Z", "2026-03-31 02:00+02:00", "1774915200"])
def test_dates_are_utc(text):
    assert TIME.parse(text) == 1774915200


def test_the_reference_is_current():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page(), "run python -m tests.cli.reference"
