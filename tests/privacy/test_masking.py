import re
from pathlib import Path

import numpy as np
import pytest

from tests.privacy.company import ALIAS, NAMES, PEOPLE, UNTIL, events
from tests.privacy.search import names_in, traces_in
from ueba.arrays.columns import numbers
from ueba.engine import Engine
from ueba.errors import OptionError
from ueba.evaluation.days import between
from ueba.events.policy import Privacy
from ueba.events.selectors import Selector
from ueba.events.site import Site
from ueba.features.builder import FeatureBuilder
from ueba.files.reading import read_table
from ueba.notes import Notes
from ueba.privacy import Audit, reveal, row_name
from ueba.store.base import Store
from ueba.store.locations import default_store
from ueba.store.memory import MemoryBackend

LEVELS = pytest.mark.parametrize("level", ["window", "event"])
SITE = "events.csv --people people.csv --domains corp.example"
QUICK = "--detectors profile,identity --budget 20"
EVERY_NAME = [*NAMES, ALIAS]


def rows_of(batches, store, level, mask=True, **site):
    privacy = Privacy(store, mask=mask)
    builder = FeatureBuilder(Site(people=PEOPLE, domains=["corp.example"], privacy=privacy, **site), Notes(), level)
    for batch in batches:
        builder.add(batch)
    return builder.finish()


def _an_alert(path):
    return next(row["ueba_id"] for row in read_table([path], Notes()).to_pylist() if str(row["ueba_alert"]) == "1")


@LEVELS
@pytest.mark.parametrize("flag", ["--mask", ""])
def test_no_output_message_or_stored_file_of_a_masked_run_has_a_name(run, level, flag):
    with Path("events.csv").open("a") as file:
        file.write("never,annika,success,logon" + "," * (events().num_columns - 4) + "\n")
    Path("odd.csv").write_text("note\nannika was here\n")
    site, user = f"{SITE} {flag}", "bogdan"
    printed = [
        run(f"run odd.csv {site} --level {level} {QUICK} --model m --checkpoint live -o out.csv --report out.html"),
        run(f"features {site} --level {level} -o rows.csv") + Path("rows.csv").read_text(),
        run(f"inspect odd.csv {site}"),
        run("explain out.csv --model m"),
        run("cases list out.csv"),
        run("risk out.csv"),
        run(f"timeline {site} --model m --user {user} --days 3"),
        run(f"watch add {user} --reason leaving"),
        run(f"rules add out.csv --user {user} --value dest=annika-laptop --reason lent"),
        run("feedback give out.csv --verdict benign --id", _an_alert("out.csv")),
        run("audit"),
    ]
    outputs = [*printed, *(path.read_text() for path in Path().glob("out*"))]
    assert [bool(names_in(text, EVERY_NAME)) for text in outputs] == [not flag] * len(outputs)
    assert bool(traces_in(default_store(), EVERY_NAME, with_key=False)) == (not flag)


@LEVELS
def test_detection_is_the_same_with_masking(level):
    results = []
    for mask in (False, True):
        engine = Engine(store := Store(MemoryBackend()), Notes())
        rows = rows_of([events()], store, level, mask)
        engine.train(between(rows, end=UNTIL), "m", budget=20, detectors=["profile"])
        explained = engine.explain(between(rows, UNTIL), "m", top=50).sort_by("_time").to_pylist()
        named = {user: reveal(store, user, "test", "test") if mask else user for user in rows["user"].to_pylist()}
        alerts = (row for row in explained if row["ueba_score"] >= 0.9)
        results.append({(named[row["user"]], row["_time"]): row for row in alerts})
    plain, masked = results
    assert {user for user, _ in plain} >= {"annika", "bogdan", "carmen"} and plain.keys() == masked.keys()
    for key, row in plain.items():
        assert masked[key]["ueba_score"] == pytest.approx(row["ueba_score"], abs=0.02)
        assert masked[key]["ueba_technique"] == row["ueba_technique"]


def test_a_masked_value_meets_the_patterns_that_its_text_met():
    own = '[probe]\noperator = "count"\nwhere = { dest = "bogdan-*" }\nreason = "Probed"\n'
    plain, masked = (
        rows_of([events()], Store(MemoryBackend()), "event", mask, signals=[own]) for mask in (False, True)
    )
    declared = Site(signals=[own]).declared
    met = 0
    for *_, selector in declared.selectors("event"):
        counts = [
            sum(selector.takes(**{name: str(cell) for name, cell in row.items() if cell}) for row in late.to_pylist())
            for late in (between(rows, UNTIL + 4 * 86400) for rows in (plain, masked))
        ]
        assert counts[0] == counts[1]
        met += bool(counts[0]) and bool({"object", "command", "dest"} & set(selector.fields))
    assert met >= 3


def test_a_pseudonym_inside_a_real_command_hides_nothing():
    assert Selector({"command": {"matches": "sudo"}}).takes(command="sudo id # command-bbbbbbbbbbbb")


def test_a_signal_on_the_users_name_is_refused_where_masking_would_blind_it():
    own = '[svc]\noperator = "count"\nwhere = { user = "svc_*" }\nreason = "Acted"\n'
    with pytest.raises(OptionError, match="use a rule"):
        rows_of([events()], Store(MemoryBackend()), "event", signals=[own])


@LEVELS
def test_pseudonyms_depend_on_the_key_and_the_value_alone(level):
    store, table = Store(MemoryBackend()), events()
    whole, shuffled = rows_of([table], store, level), table.take(np.random.default_rng(0).permutation(len(table)))
    assert rows_of([shuffled[:700], shuffled[700:]], store, level).equals(whole)
    # Bogdan's visit alone, with no event of the host's owner.
    visit = rows_of([between(table, UNTIL + 5 * 86400, UNTIL + 5 * 86400 + 4 * 3600)], store, level)
    hosts = set(re.findall(r"host-\w+", str(visit.to_pydict())))
    assert len(hosts) == 1 and hosts < set(re.findall(r"host-\w+", str(between(whole, end=UNTIL).to_pydict())))
    assert not set(rows_of([table], Store(MemoryBackend()), level)["user"].to_pylist()) & set(whole["user"].to_pylist())


@LEVELS
def test_rows_that_were_made_unmasked_are_masked_by_the_later_steps(run, level):
    run(f"features {SITE} --level {level} -o plain.csv")
    run(f"features {SITE} --level {level} -o masked.csv --mask")
    printed = run(f"train --mask plain.csv --model m {QUICK}")
    printed += run("score plain.csv --model m --mask -o late.csv") + run("explain plain.csv --model m --mask")
    run("score masked.csv --model m --mask -o early.csv")
    assert not names_in(printed + Path("late.csv").read_text(), EVERY_NAME)
    late, early = (np.sort(numbers(read_table([name], Notes()), "ueba_score")) for name in ("late.csv", "early.csv"))
    assert late == pytest.approx(early)


def test_a_forgotten_flag_is_refused_or_warned_of(run, ueba):
    run(f"features {SITE} -o plain.csv")
    run(f"run plain.csv {QUICK} --model old -o scored.csv")
    run(f"run {SITE} {QUICK} --model m --mask -o masked.csv")
    for line, remedy in {
        f"train plain.csv --model n {QUICK}": "add --mask",
        f"run {SITE} --model n {QUICK}": "add --mask",
        "score plain.csv --model m --checkpoint live -o x.csv": "add --mask",
        f"timeline {SITE} --model m --user bogdan": "add --mask",
        "score plain.csv --model old --mask -o x.csv": "train it again with --mask",
        "cases list scored.csv --mask": "score again with --mask",
        "explain scored.csv --model m --mask": "score again with --mask",
        "cases list scored.csv masked.csv": "make them all again",
    }.items():
        status, out, err = ueba(line)
        assert status in (1, 2) and not out and remedy in err, line
    assert default_store().models() == ["m", "old"]
    assert "Warning: This store is used with masking" in run(f"features {SITE} -o x.csv")
    run("privacy --masking off")
    assert "masking" not in run(f"train plain.csv --model n {QUICK}")


@pytest.mark.parametrize("text", ["annika,logon\nbogdan,logon\n", "_time,user,activity\nannika,annika,logon\n"])
def test_errors_quote_no_input(ueba, text):
    Path("bad.csv").write_text(text)
    assert "annika" in ueba("features bad.csv -o x.csv").err
    status, _, err = ueba("features bad.csv -o x.csv --mask")
    assert status == 1 and "annika" not in err


def test_the_demo_and_evaluate_match_their_labels_with_pseudonyms(run):
    printed = run("demo --size 20 --days 30 --detectors profile --mask --save c")
    users = read_table(["c/people.csv"], Notes())["user"].to_pylist()
    assert "attack: " in printed and not names_in(printed + Path("ueba-demo.html").read_text(), users)
    assert "off" in run("privacy")
    printed = run("evaluate c/events.csv.gz --people c/people.csv --labels c/labels.csv --detectors profile --mask")
    assert "has no row" not in printed and not names_in(printed, users)


def test_revealing_needs_a_reason_and_is_audited_without_the_name(run, ueba):
    run(f"features {SITE} --mask -o rows.csv")
    row = read_table(["rows.csv"], Notes()).to_pylist()[0]
    assert ueba(f"reveal {row['user']}").status == ueba(f"reveal {row['user']} --why", " ").status == 2
    assert ueba("reveal annika --why x").status == ueba("reveal user-bbbbbbbbbbbb --why x").status == 1
    assert not Audit(default_store()).entries()
    name = run(f"reveal {row['user']} --who lead --why", "case 7").strip()
    assert name in NAMES and row_name(default_store(), name.upper()) == row["user"]
    assert f"{name}-laptop" in run(f"reveal {row['logon_dest']} --why x")
    trail = run("audit")
    assert re.search(rf"lead +reveal +{row['user']} +case 7", trail) and name not in trail


def test_fields_can_be_left_clear(run, ueba):
    run("privacy --clear url_domain")
    run(f"features {SITE} --mask -o rows.csv")
    text = Path("rows.csv").read_text()
    assert "annika.github.io" in text and "annika-laptop" not in text
    assert ueba("privacy --clear user").status == 2
