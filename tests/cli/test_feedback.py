from pathlib import Path

import pytest

from tests.cli.rows import alerts, read
from ueba.options import DAY


@pytest.fixture
def worst(trained):
    trained("explain later.csv --model m -o scored.csv")
    return alerts("scored.csv")[0]


def still_alerts(ueba, alert, line="score later.csv --model m"):
    assert ueba(f"{line} -o again.csv").status == 0
    return alert["ueba_id"] in [row["ueba_id"] for row in alerts("again.csv")]


def test_an_exception_is_listed_heeded_and_undone(trained, worst):
    line = f"feedback give scored.csv --id {worst['ueba_id']} --verdict fp_known_exception --who ana --notes"
    assert trained(line, "[bold]drill\x1b[2J").status == 0
    listed = trained("feedback list").out
    assert all(text in listed for text in (worst["ueba_id"], worst["user"], "ana", r"[bold]drill\x1b[2J"))
    assert not still_alerts(trained, worst)
    assert not still_alerts(trained, worst, "run events.parquet --people people.csv --detectors profile")
    assert trained(f"feedback undo {worst['ueba_id']}").status == 0
    assert still_alerts(trained, worst)
    assert "no feedback" in trained("feedback").out


def test_an_alert_is_named_by_user_and_day_and_never_guessed(trained):
    rows = ["user,_time,ueba_id,ueba_alert", f"ana,{DAY},u1,1", f"ana,{2 * DAY},u2,1", f"ana,{3 * DAY},u3,0"]
    Path("two.csv").write_text("\n".join(rows))
    line = "feedback give two.csv --verdict true_positive --user ANA"
    assert "2 such alerts" in trained(line).err
    assert "no alert of 'ANA' at 1970-01-04" in trained(f"{line} --at 1970-01-04").err
    assert "undo u2" in trained(f"{line} --at 1970-01-03").out


def test_an_incident_is_listed(ueba):
    assert ueba("feedback incident outage --responders Ana,bo --start 2026-03-01 --end 2026-03-02T12:00").status == 0
    assert all(text in ueba("feedback list").out for text in ("outage", "ana, bo", "2026-03-02 12:00"))


def test_risk_halves_in_a_week(trained, worst):
    def risk(days_later):
        trained(f"risk scored.csv --at {int(worst['_time']) + days_later * DAY} -o risk.csv")
        return {row["user"]: float(row["risk"]) for row in read("risk.csv")}.get(worst["user"], 0)

    assert risk(-1) < risk(0) == float(worst["ueba_risk"])
    assert risk(37) == pytest.approx(risk(30) / 2)
    assert worst["user"] in trained("risk scored.csv").out
