import json
from pathlib import Path

import pytest

from tests.cli.rows import alerts, read
from ueba.store.locations import default_store

RUN = "run events.parquet --people people.csv --detectors profile"


def test_run_equals_the_four_steps(trained, company):
    assert trained("features events.parquet --people people.csv -o made.csv").status == 0
    assert read("made.csv") == read("rows.csv")
    assert trained("score later.csv --model m -o scored.csv").status == 0
    assert trained("explain scored.csv --model m -o explained.csv").status == 0
    outcome = trained(f"{RUN} --train-until 2026-02-14 -o run.csv")

    def gist(rows):
        return [(row["user"], row["_time"], row["ueba_score"], row["ueba_reason"]) for row in rows]

    assert gist(alerts("run.csv")) == gist(alerts("explained.csv"))
    assert [row["ueba_score"] for row in read("run.csv")] == [row["ueba_score"] for row in read("scored.csv")]
    assert {row["user"] for row in alerts("run.csv")} & set(company.labels["user"].to_pylist())
    assert outcome.out.splitlines()[3].split()[2] == alerts("run.csv")[0]["user"]


def test_run_and_demo_keep_a_model_only_when_it_is_named(trained):
    before = default_store().backend.keys("")
    assert trained(RUN).status == trained("demo --size 20 --days 30 --detectors profile").status == 0
    assert default_store().backend.keys("") == before
    assert trained(f"{RUN} --model m").status == 0
    assert default_store().open("m").version == 2


def test_run_does_not_mistake_feature_rows_for_events(trained):
    assert trained("run rows.csv --detectors profile").out == trained(RUN).out


def test_a_run_with_nothing_to_score_publishes_nothing(trained):
    assert "none to score" in trained(f"{RUN} --model m --train-until 2030-01-01").err
    assert default_store().open("m").version == 1


def test_a_checkpoint_moves_only_after_the_rows_are_written(trained, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("ueba.files.writing._write", lambda *_: open("/"))  # noqa: PTH123, SIM115
        assert trained("score later.csv --model m --checkpoint c -o scored.csv").status == 1
    assert not default_store().checkpoints("m") and not Path("scored.csv").exists()
    assert trained("score later.csv --model m --checkpoint c -o scored.csv").status == 0
    assert default_store().checkpoints("m") == ["c"]


def test_standard_output_holds_only_the_rows(trained):
    Path("piped.csv").write_text(trained("explain later.csv --model m -o -").out, encoding="utf-8")
    assert [row["user"] for row in read("piped.csv")] == [row["user"] for row in read("later.csv")]


def test_any_numeric_table_even_without_times(ueba):
    lines = [f"u{n % 5},{10 * (n % 5) + n % 7}" for n in range(500)]
    Path("table.csv").write_text("\n".join(["user,load", *lines]))
    Path("odd.csv").write_text("user,load\nu1,12\nu1,90000")
    assert ueba("train table.csv --model t --fields load --detectors profile").status == 0
    assert "1 alert in 1 case among 2 rows" in ueba("explain odd.csv --model t --report r.html").out


def test_the_demo_saves_a_company_that_evaluate_can_judge(ueba):
    demo = ueba("demo --size 40 --days 45 --detectors profile --save company")
    assert "simulated" in demo.out and "[attack: " in demo.out and Path("ueba-demo.html").exists()
    line = "evaluate company/events.csv.gz --people company/people.csv --labels company/labels.csv --detectors profile"
    figures = json.loads(ueba(line, "--json").out)
    assert f"caught {figures['caught_by_alerts']} of {figures['incidents']} planted" in demo.out


@pytest.mark.slow
def test_the_demo_ranks_its_attacks_first(ueba):
    lines = [line for line in ueba("demo").out.splitlines() if line.startswith("high ")][:5]
    assert len(lines) == 5 and all("[attack: " in line for line in lines)


def test_the_demo_saves_a_company_in_its_vendors_formats(ueba):
    assert ueba("demo --vendors --size 12 --days 24 --detectors profile --save company").status == 0
    assert {"Okta", "Entra", "Microsoft", "Windows"} <= set(ueba("inspect company/events.jsonl.gz").out.split())
