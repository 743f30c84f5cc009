import shutil
import time
from functools import cache
from pathlib import Path

import pyarrow as pa
import pytest

from tests.privacy.company import ALIAS, NAMES, PEOPLE, UNTIL, events
from tests.privacy.search import names_in, traces_in
from tests.privacy.test_masking import QUICK, SITE, rows_of
from ueba.alerts.casework import Casework
from ueba.alerts.rules import Rule, Rules
from ueba.alerts.verdicts import Feedback
from ueba.alerts.watch import Watchlist
from ueba.arrays.columns import numbers
from ueba.engine import Engine
from ueba.errors import InputError
from ueba.evaluation.days import between
from ueba.files.reading import read_table
from ueba.notes import Notes
from ueba.notify import Finding, Outbox, Webhook
from ueba.options import DAY
from ueba.privacy import Audit, erase, row_name, row_value, sweep, tables
from ueba.privacy.erasure import unfinished
from ueba.splunk.chunks import decode, encode
from ueba.store.base import Store
from ueba.store.locations import default_store, open_store
from ueba.store.memory import MemoryBackend

FORMAT_1 = Path(__file__).parents[1] / "engine/formats/1"
LEVELS = ("window", "event")


@cache
def _lived_in(mask):
    """Two versions and a checkpoint of each level's model, and every kind of record."""
    store = Store(MemoryBackend())
    engine, outbox = Engine(store, Notes()), Outbox(store.records("outbox"), [Webhook("https://hook.example/")])
    for level in LEVELS:
        rows = rows_of([events()], store, level, mask)
        engine.train(between(rows, end=UNTIL), level, detectors=["profile", "forest"], forest_by="user")
        engine.train(between(rows, end=UNTIL), level, budget=20, detectors=["profile", "identity"])
        for start, end in ((UNTIL, UNTIL + 4 * DAY), (UNTIL + 4 * DAY, None)):
            scored = engine.score(between(rows, start, end or 2e9), level, "live")
            scored.commit()
            for row in (row for row in engine.explain(scored.rows, level).to_pylist() if row["ueba_alert"]):
                Feedback(store).give(row, "benign", "analyst")
                Casework(store).update(row["ueba_case"], "analyst", notes=f"Asked {row['user']}")
                outbox.submit([Finding.from_row(row)])
    annika, bogdan = (row_name(store, name) for name in NAMES[:2])
    nothing = dict.fromkeys(("value", "network", "signal", "up_to", "group"))
    for user, value in ((annika, "dest=files"), (bogdan, "dest=annika-laptop"), (bogdan, "dest=vault")):
        rule = {**nothing, "user": user, "value": row_value(store, value), "reason": f"For {annika}", "days": 9}
        Rules(store).save(Rule.of_options(rule, "analyst"))
    for user in (annika, bogdan):
        Watchlist(store).add(user, "Leaving", "analyst")
        Audit(store).record("analyst", "timeline", user, "A look")
    Feedback(store).declare_incident("Outage", [annika, bogdan], 0, DAY, "analyst")
    store.records("runs").part("new").put("x", {"seen": {annika: 1, bogdan: 2}, "text": f'{{"a": "\\t{annika}"}}'})
    store.records("settings").put("people", {"csv": tables.packed(store, encode(PEOPLE))})
    return store.backend


def lived_in(mask=False, store=None):
    store, source = store or Store(MemoryBackend()), _lived_in(mask)
    for area in source.areas():
        store.backend.put(source.values(f"{area}/"))
    return store


def scores(store, level, mask, user="carmen"):
    rows = between(rows_of([events()], store, level, mask), UNTIL + 3 * DAY)
    own = rows.filter(pa.compute.equal(rows["user"], row_name(store, user)))
    return numbers(Engine(store, Notes()).score(own, level, "live").rows, "ueba_score")


@pytest.mark.parametrize("mask", [False, True])
def test_nothing_of_an_erased_person_is_left_and_everyone_else_is(connect, mask):
    store = lived_in(mask, connect())
    hers = ["annika", ALIAS, row_name(store, "annika"), row_value(store, "dest=annika-laptop").removeprefix("dest=")]
    areas = {key.partition("/")[0] for key in traces_in(store, hers)}
    assert areas >= {"models", "checkpoints", "feedback", "rules", "outbox", "settings", "audit", "runs"}
    before = {level: scores(store, level, mask) for level in LEVELS}

    erase(store, f"{ALIAS}@corp.example", "admin", "Annika asked")
    assert not traces_in(store, hers)
    bogdan = row_name(store, "bogdan")
    assert [entry.user for entry in Watchlist(store).entries()] == [bogdan]
    assert [rule.accepts for rule in Rules(store).all()] == [row_value(store, "dest=vault")]
    assert Feedback(store).incidents()[0]["responders"] == [bogdan]
    assert {each["user"] for each in Feedback(store).verdicts()} >= {bogdan, row_name(store, "carmen")}
    notes = {note for state in Casework(store).states().values() for note in state.notes}
    assert f"Asked {bogdan}" in notes and "Asked (erased)" not in notes
    people = decode(tables.unpacked(store, store.records("settings").get("people")["csv"]))
    assert people["user"].to_pylist() == NAMES[1:]
    assert [entry["action"] for entry in Audit(store).entries()] == ["timeline", "timeline", "erase"]
    for level in LEVELS:
        assert list(scores(store, level, mask) >= 0.9) == list(before[level] >= 0.9) and before[level].max() > 0.9
        assert store.open(level).version == 2 and store.checkpoint(level, "live").info["model"] == store.open(level).id
        Engine(store, Notes()).model(level).verify()
        store.rollback(level)
        Engine(store, Notes()).model(level).verify()


class KilledError(BaseException):
    pass


class Dying(MemoryBackend):
    writes_left = -1

    def _write(self):
        if not self.writes_left:
            raise KilledError
        self.writes_left -= 1

    def put(self, values):
        for key, value in values.items():
            self._write()
            super().put({key: value})

    def create(self, key, value):
        self._write()
        return super().create(key, value)

    def delete(self, keys):
        for key in keys:
            self._write()
            super().delete([key])


@pytest.mark.parametrize("share", [0.01, 0.1, 0.35, 0.6, 0.85, 0.995])
def test_an_erasure_that_is_killed_breaks_nothing_and_can_be_finished(share):
    store = lived_in(True, Store(Dying()))
    hers = ["annika", ALIAS, pseudonym := row_name(store, "annika")]
    store.backend.writes_left = int(_writes_of_an_erasure() * share)
    with pytest.raises(KilledError):
        erase(store, pseudonym, "admin")
    store.backend.writes_left = -1
    for level in LEVELS:
        assert [bundle.version for bundle in store.versions(level)] == [2, 1] and store.open(level).version == 2
        for bundle in (*store.versions(level), store.checkpoint(level, "live")):
            bundle.check()
    assert unfinished(store) or share < 0.05
    assert erase(store, pseudonym, "admin").splunk.count("user-") >= 1
    assert not traces_in(store, hers) and not unfinished(store)


@cache
def _writes_of_an_erasure():
    store = lived_in(True, Store(Dying()))
    name, store.backend.writes_left = row_name(store, "annika"), 10**6
    erase(store, name, "admin")
    return 10**6 - store.backend.writes_left


def test_a_running_engine_does_not_write_the_person_back():
    engine = Engine(store := lived_in(), Notes())
    store.delete_checkpoint("window", "live")
    rows = between(rows_of([events()], store, "window", False), UNTIL)
    engine.score(rows, "window")
    erase(store, "annika", "admin")
    engine.score(rows, "window", "live").commit()
    assert not traces_in(store, ["annika"])


@pytest.mark.parametrize("level", LEVELS)
def test_a_store_of_the_released_format_is_erased_from(tmp_path, level):
    store = open_store(shutil.copytree(FORMAT_1 / "store", tmp_path / "store"))
    then = read_table([FORMAT_1 / f"{level}.csv"], Notes())
    assert _has_u1(store)
    erase(store, "u1", "admin")
    assert not _has_u1(store)
    others = then.filter(pa.compute.not_equal(then["user"], "u1"))
    scored = Engine(store, Notes()).score(then, level, "live")
    assert scored.commit() and scored.rows["ueba_status"].to_pylist() == others["ueba_status"].to_pylist()
    assert list(numbers(scored.rows, "ueba_score") >= 0.7) == list(numbers(others, "ueba_score") >= 0.7)


def _has_u1(store):
    """So short a name turns up in any bytes, so it is sought as a hash, and as a cell or a JSON string."""
    from tests.privacy.search import layers
    from ueba.arrays.hashing import hashed

    wanted = (hashed(["u1"]).tobytes(), b'"u1"', b"u0u1", b"u1u1", b"u1u2", b"u2u1", b"u1u0")
    values = store.backend.values("models/") | store.backend.values("checkpoints/")
    return any(each in layer for value in values.values() for layer in layers(value, None) for each in wanted)


def test_every_detector_works_on_without_the_person(monkeypatch):
    engine = Engine(store := Store(MemoryBackend()), Notes())
    rows = rows_of([events()], store, "window", False)
    engine.train(rows, "all")
    table = pa.table({"user": rows["user"], "_time": rows["_time"], "size": rows["sent_emails_size"]})
    engine.train(table, "table", fields=["size"], detectors=["profile", "identity"])
    monkeypatch.setattr(sweep, "MOST_USERS", len(NAMES) - 1)
    erase(store, "annika", "admin")
    assert not traces_in(store, ["annika"])
    assert store.open("all").info["detectors"]["identity"]["by"] == "group"
    for name in store.models():
        engine.model(name).verify()


def test_someone_whose_name_begins_alike_is_left_alone():
    store = Store(MemoryBackend())
    for user in ("ann", "ann.lee", "ann2", "joann", "other\\ann"):
        store.records("feedback").put(
            user, {"user": user, "notes": "ann, ann.lee, ann2 and joann used ANN-LEE-PC, ann7 and Anns-Mac"}
        )
    assert erase(store, "ann", "admin").namesakes == ["other\\ann"]
    assert store.records("feedback").get("ann.lee")["notes"] == (
        "(erased), ann.lee, ann2 and joann used ANN-LEE-PC, (erased) and (erased)-Mac"
    )
    assert [each["user"] for each in store.records("feedback").all().values()] == [
        "ann.lee",
        "ann2",
        "joann",
        "other\\ann",
    ]


def test_the_only_person_of_a_model_is_refused_before_anything_changes():
    engine = Engine(store := Store(MemoryBackend()), Notes())
    rows = rows_of([events()], store, "window", False)
    engine.train(rows.filter(pa.compute.equal(rows["user"], "annika")), "m", detectors=["profile"])
    before = store.backend.values("")
    with pytest.raises(InputError, match="knows nobody else"):
        erase(store, "annika", "admin")
    assert store.backend.values("") == before


@pytest.mark.parametrize("flag", ["--mask", ""])
def test_an_erased_person_comes_back_only_if_the_admin_wants(run, ueba, flag):
    line, store = f"run {SITE} {QUICK} {flag} --level event --model m --checkpoint live -o out.csv", default_store()
    run(line)
    hers = ["annika", ALIAS, row_name(store, "annika")]
    before = store.backend.values("")
    status, out, err = ueba("erase annika")
    assert status == 2 and "model m, version 1" in out and "--yes" in err and store.backend.values("") == before
    assert ueba("erase nobody --yes").status == 1 and "Nobody" in run("exclude")

    printed = run("erase annika --yes --people people.csv")
    assert "| delete" in printed and "_delete_by_query" in printed and f'"{hers[2]}"' in printed
    assert ueba(f"reveal {hers[2]} --why x").status == 1
    printed = run(line) + run("audit") + run("exclude")
    assert "excluded" in printed and not names_in(printed + Path("out.csv").read_text(), hers)
    assert not traces_in(store, hers)
    run("exclude annika --undo")
    run(line)
    assert hers[2] in Path("out.csv").read_text()


def test_the_excluded_are_left_out_of_rows_that_were_made_before(run):
    run(f"features {SITE} -o rows.csv")
    run(f"exclude {ALIAS}@corp.example --people people.csv --why", "Works council")
    assert "annika" in run("exclude") and "Works council" in run("audit")
    run(f"train rows.csv --model m {QUICK}")
    run("score rows.csv --model m -o scored.csv")
    assert default_store().open("m").info["report"]["users"] == len(NAMES) - 1
    assert set(read_table(["scored.csv"], Notes())["user"].to_pylist()) == set(NAMES[1:])


def test_retention_removes_what_is_older_when_the_store_is_next_written(run, ueba, monkeypatch):
    store, now = lived_in(True, default_store()), time.time()
    annika = row_name(store, "annika")
    assert ueba("privacy --retention 3").status == 2
    run("privacy --retention 30")
    assert Feedback(store).verdicts() and len(store.versions("window")) == 2

    monkeypatch.setattr(time, "time", lambda: now + 45 * DAY)
    monkeypatch.setattr(time, "gmtime", lambda at=None, real=time.gmtime: real(time.time() if at is None else at))
    later = events().filter(pa.compute.not_equal(events()["user"], "annika"))
    later = later.set_column(0, "_time", pa.compute.add(later["_time"], 35 * DAY))
    Engine(store, Notes()).score(rows_of([later], store, "window"), "window", "live").commit()
    assert not Feedback(store).verdicts() and not Casework(store).states()
    assert Watchlist(store).entries(), "An entry's time counts from its expiry."
    assert Audit(store).entries(), "The audit trail has a retention of its own."
    assert [bundle.version for bundle in store.versions("window")] == [2]
    kept = {key.split("/")[1] for key in traces_in(store, [annika]) if key.startswith(("models", "checkpoints"))}
    assert kept == {"event"}, "A model's own data is its clock."
    Engine(store, Notes()).model("window").verify()

    monkeypatch.setattr(time, "time", lambda: now + 100 * DAY)
    run("privacy --audit-retention 60")
    assert [entry["action"] for entry in Audit(store).entries()] == ["set"]
    assert ueba(f"reveal {annika} --why x").status == 1
