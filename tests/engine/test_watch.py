"""Watchlists."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from tests.engine.support import company_rows, new_engine, outputs, trained
from ueba.alerts.verdicts import Feedback
from ueba.alerts.watch import ADDED_SHARE, TIMES_THE_BUDGET, Watchlist
from ueba.arrays.columns import numbers, with_columns
from ueba.errors import InputError, OptionError
from ueba.evaluation.days import between
from ueba.options import DAY
from ueba.simulate.company import Company
from ueba.simulate.rows import feature_rows


def unwatched(rows):
    return rows.drop_columns(["priority", "end_date"])


def alerted(scored):
    return set(scored.filter(numbers(scored, "ueba_alert") == 1)["user"].to_pylist())


def test_a_leavers_slow_theft_surfaces_that_would_not_otherwise():
    company, engine = Company(200, attacks=["slow_theft"] * 8, lookalikes=False), new_engine()
    rows = unwatched(feature_rows(company))
    engine.train(between(rows, end=company.train_until), "m")
    later, thieves = between(rows, company.train_until), set(company.truth["user"].to_pylist())
    last_day = {each["user"]: each["_time"] + 7 * DAY for each in company.truth.sort_by("_time").to_pylist()}
    leaving = with_columns(later, {"end_date": pa.array(map(last_day.get, later["user"].to_pylist()), pa.float64())})

    usual, watched = (engine.explain(engine.score(each, "m").rows, "m") for each in (later, leaving))

    missed, planted = thieves - alerted(usual), company.truth.to_pylist()
    surfaced = [
        row
        for row in watched.filter(pc.equal(watched["ueba_alert"], 1)).to_pylist()
        if row["user"] in missed
        and any(each["user"] == row["user"] and 0 <= each["first_time"] - row["_time"] < DAY for each in planted)
    ]
    assert {row["user"] for row in surfaced} == missed != set()  # None is lost in a crowd of faint rows.
    assert all(row["ueba_reason"].endswith("Watched more closely: near their end date.") for row in surfaced)


@pytest.mark.parametrize("level", ["window", "event"])
def test_a_listed_person_is_judged_by_their_own_budget_and_nobody_else_is(level):
    engine, rows = trained(level), company_rows(level)[1]
    before, larger = (engine.score(rows, "m", budget=budget).rows for budget in (1, TIMES_THE_BUDGET))
    Watchlist(engine.store).add(" Sales003", "Asked for by HR", "ann")
    after = engine.score(rows, "m").rows

    own = pc.equal(rows["user"], "sales003").to_numpy()
    assert set(after.filter(own)["ueba_watch"].to_pylist()) == {"Asked for by HR"}
    assert np.array_equal(numbers(after, "ueba_score")[own], numbers(larger, "ueba_score")[own])
    assert numbers(after, "ueba_score")[own].sum() > numbers(before, "ueba_score")[own].sum()
    assert np.array_equal(numbers(after, "ueba_score")[~own], numbers(before, "ueba_score")[~own])
    assert after["ueba_rate"] == before["ueba_rate"]

    Watchlist(engine.store).remove("sales003", "ann")
    assert outputs(engine.score(rows, "m").rows) == outputs(before)


def test_an_entry_covers_no_row_after_it_expires(monkeypatch):
    engine, rows = trained(), company_rows("window")[1]
    monkeypatch.setattr("time.time", lambda: numbers(rows, "_time").min())
    entry = Watchlist(engine.store).add("it001", "On notice", "ann", days=10)
    monkeypatch.undo()
    scored = engine.score(rows.filter(pc.equal(rows["user"], "it001")), "m").rows
    assert {(row["_time"] < entry.expires, row["ueba_watch"]) for row in scored.to_pylist()} == {
        (True, "On notice; privileged account"),
        (False, "privileged account"),
    }


def test_a_company_of_privileged_people_shares_one_small_budget():
    early, later = (with_columns(rows, {"priority": pa.repeat("high", len(rows))}) for rows in company_rows("window"))
    engine = new_engine()
    engine.train(early, "m", detectors=["profile"])
    later = later.drop_columns(["end_date"])
    watched = engine.score(later, "m").rows
    plain = engine.score(later.drop_columns(["priority"]), "m", budget=1 + ADDED_SHARE).rows
    assert watched["ueba_score"] == plain["ueba_score"]
    assert plain["ueba_watch"].null_count == len(plain)


def test_the_list_keeps_one_entry_for_a_person_and_is_no_verdict():
    store = new_engine().store
    watchlist = Watchlist(store)
    watchlist.add("bo", "First", "ann")
    renewed = watchlist.add("BO", "Second", "cy", days=60)
    assert watchlist.entries() == [renewed]
    assert Feedback(store).verdicts() == Feedback(store).incidents() == []
    assert watchlist.remove("bo", "ann") == renewed
    assert watchlist.entries() == []
    with pytest.raises(InputError, match="not on the watchlist"):
        watchlist.remove("bo", "ann")


@pytest.mark.parametrize(("user", "reason", "days"), [(" ", "Why", 1), ("bo", " ", 1), ("bo", "Why", 0)])
def test_an_entry_needs_a_user_a_reason_and_an_expiry(user, reason, days):
    with pytest.raises(OptionError):
        Watchlist(new_engine().store).add(user, reason, "ann", days)
