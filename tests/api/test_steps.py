import re
from datetime import date, datetime, timedelta, timezone
from functools import cache
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyarrow import parquet

import ueba
from ueba.api.tables import to_arrow
from ueba.cli.main import main
from ueba.errors import InputError, ModelError, OptionError
from ueba.evaluation.days import between
from ueba.files.writing import write_table
from ueba.simulate.company import Company
from ueba.store.locations import default_store

COMPANY = Company(people=20, days=45, attacks=["brute_force", "stolen_account"], lookalikes=False)
EVENTS = COMPANY.events()
COMPARED = ["user", "_time", "ueba_score", "ueba_alert", "ueba_case", "ueba_risk", "ueba_reason"]


def needing(library):
    return pytest.importorskip(library, reason=f"needs {library}, of the extra `notebook`")


@pytest.fixture(params=["pyarrow", "pandas", "polars"])
def convert(request):
    library = needing(request.param)
    return {"pyarrow": pa.table, "pandas": pa.Table.to_pandas}.get(request.param) or library.from_arrow


@pytest.fixture(scope="module")
def by_cli(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli")
    events, people, out = (folder / name for name in ("events.csv", "people.csv", "out.parquet"))
    write_table(EVENTS, events)
    write_table(COMPANY.people, people)

    @cache
    def scored(level):
        options = f"--level {level} --detectors profile --train-until 2026-02-04".split()
        assert main(["run", str(events), "--people", str(people), "-o", str(out), *options]) == 0
        return gist(parquet.read_table(out))

    return scored


def gist(table):
    return pa.table(table).select(COMPARED).to_pylist()


@pytest.mark.parametrize("level", ["window", "event"])
def test_run_gives_the_clis_results_as_the_kind_of_table_given(convert, level, by_cli):
    events, people = convert(EVENTS), convert(COMPANY.people)
    scored = ueba.run(events, people=people, level=level, detectors=["profile"], train_until=date(2026, 2, 4))
    assert type(scored) is type(events) and not default_store().models()
    assert gist(scored) == by_cli(level) and any(row["ueba_alert"] for row in by_cli(level))


def test_the_four_steps_give_the_clis_alerts(convert, by_cli):
    rows = to_arrow(ueba.features(convert(EVENTS), people=COMPANY.people))
    earlier, later = convert(between(rows, end=COMPANY.train_until)), convert(between(rows, COMPANY.train_until))
    report = ueba.train(earlier, model="m", detectors="profile")
    explained = ueba.explain(ueba.score(later, model="m", checkpoint="c"), model="m")
    assert type(report) is type(explained) is type(later) and default_store().checkpoints("m") == ["c"]
    assert {"item": "model", "value": "m:1"} in pa.table(report).to_pylist()
    found, expected = ([row for row in each if row["ueba_alert"]] for each in (gist(explained), by_cli("window")))
    assert found == expected


def test_paths_give_arrow(tmp_path):
    paths = [tmp_path / "first.csv", str(tmp_path / "second.parquet")]
    write_table(EVENTS[:500], paths[0])
    write_table(EVENTS[500:900], paths[1])
    assert ueba.features(paths, span=timedelta(hours=1)).equals(ueba.features(EVENTS[:900], span="1h"))
    assert ueba.features(paths[0]).equals(ueba.features(EVENTS[:500]))


def test_timestamps_categories_and_nested_fields_are_read(convert):
    noon = datetime(2026, 1, 5, 12, tzinfo=timezone.utc)
    signed_in = {"published": noon, "eventType": "user.session.start", "actor": {"alternateId": "ann@corp.example"}}
    events = pa.Table.from_pylist([{**signed_in, "outcome": {"result": "FAILURE"}, "target": [{"id": "app"}]}])
    events = events.set_column(1, "eventType", pc.dictionary_encode(events["eventType"]))
    (row,) = pa.table(ueba.features(convert(events))).to_pylist()
    assert (row["user"], row["first_event"], row["num_f_logins"]) == ("ann@corp.example", noon.timestamp(), 1)


def test_pandas_may_have_an_index_and_a_column_of_mixed_types():
    needing("pandas")
    events = EVENTS.to_pandas().set_index("_time")
    events["remark"] = [1, "one", None, 1.5] * (len(events) // 4) + [None] * (len(events) % 4)
    rows = ueba.features(events)
    ueba.train(rows, model="m", detectors="profile")
    some = rows.iloc[::-7]
    scored = ueba.score(some, model="m")
    assert scored.index.equals(some.index) and scored["user"].equals(some["user"])


@pytest.mark.parametrize(
    ("step", "given", "options", "kind", "words"),
    [
        ("features", [{"user": "ann"}], {}, InputError, "Cannot read a list; give a pandas"),
        ("features", "absent.csv", {}, InputError, "absent.csv"),
        ("features", EVENTS[:0], {}, InputError, "There are no events"),
        ("features", EVENTS, {"span": 7}, OptionError, "span cannot be '7'"),
        ("train", EVENTS, {}, OptionError, "model is missing"),
        ("train", EVENTS, {"model": "m"}, InputError, "not feature rows"),
        ("score", EVENTS, {"model": "m"}, ModelError, "no model m"),
        ("score", EVENTS, {"model": "m", "people": COMPANY.people}, OptionError, "no option 'people'"),
        ("run", EVENTS, {"checkpoint": "c"}, OptionError, "a model that is kept"),
    ],
)
def test_bad_input_raises_our_errors(step, given, options, kind, words):
    with pytest.raises(kind, match=words):
        getattr(ueba, step)(given, **options)


def test_every_step_can_mask():
    rows = ueba.features(EVENTS)
    ueba.train(rows, model="m", detectors="profile", mask=True)
    for step in (ueba.score, ueba.explain):
        assert all(name.startswith("user-") for name in step(rows[-50:], model="m", mask=True)["user"].to_pylist())
    with pytest.raises(InputError, match="is masked and the rows are not"):
        ueba.score(rows[-50:], model="m")


def test_progress_and_notes_go_to_standard_error(capsys, monkeypatch):
    monkeypatch.setattr("ueba.api.progress.LOG_EVERY_SECONDS", 0)
    ueba.features(pa.table({"_time": ["2026-01-05", "never"], "user": ["ann"] * 2, "activity": ["logon"] * 2}))
    out, err = capsys.readouterr()
    assert not out and "Read 2 events" in err and "the time is missing or unreadable: 1" in err


def test_the_documented_example_goes_from_a_table_to_a_plot(tmp_path, monkeypatch):
    needing("pandas")
    needing("matplotlib").use("agg")
    page, names = (Path(__file__).parents[2] / "docs" / "python.md").read_text("utf-8"), {}
    monkeypatch.chdir(tmp_path)
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, names)
    assert names["user"] in names["company"].labels["user"].to_pylist()
    assert max(names["axes"].lines[0].get_ydata()) >= 0.7 and Path("history.png").stat().st_size
    assert names["explained"]["ueba_reason"].notna().all()
