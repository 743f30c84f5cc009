import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from ueba.options import DAY, HOUR
from ueba.simulate.attacks import ATTACKS
from ueba.simulate.company import Company
from ueba.simulate.lookalikes import LOOKALIKES


@pytest.fixture(scope="module")
def company():
    return Company(people=120, days=75)


@pytest.fixture(scope="module")
def events(company):
    return plain(company.events())


def plain(table):
    types = [pa.string() if pa.types.is_dictionary(kind) else kind for kind in table.schema.types]
    return table.cast(pa.schema(zip(table.column_names, types)))


def per_day(company, *activities):
    events = plain(company.events())
    if activities:
        events = events.filter(pc.field("activity").isin(activities))
    return np.bincount(((events["_time"].to_numpy() - company.start) // DAY).astype(int), minlength=company.days)


def test_the_seed_decides_everything():
    first, again, other = (plain(Company(20, 12, seed).events()) for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


def test_batches_are_the_events_by_utc_day(company, events):
    batches = [plain(batch) for batch in company.batches()]
    assert pa.concat_tables(batches).equals(events)
    for day, batch in enumerate(batches):
        assert set((batch["_time"].to_numpy() - company.start) // DAY) == {day}
    assert (np.diff(events["_time"].to_numpy()) >= 0).all()


def test_every_story_is_planted_after_training_and_leaves_events(company, events):
    assert set(company.truth["kind"].to_pylist()) == {*ATTACKS, *LOOKALIKES}
    assert pc.min(company.truth["first_time"]).as_py() >= company.train_until
    logged = set(zip(events["user"].to_pylist(), events["_time"].to_pylist()))
    for row in company.truth.filter(company.truth["attack"]).to_pylist():
        assert {(row["user"], row["first_time"]), (row["user"], row["last_time"])} <= logged


def test_early_attacks_lie_in_the_training_period_and_move_no_other(company):
    truth = Company(people=120, days=75, early_attacks=True).truth
    early = pc.field("_time") < company.train_until
    assert set(truth.filter(early)["kind"].to_pylist()) == set(ATTACKS)
    assert truth.filter(~early).equals(company.truth)


def test_a_quiet_company_has_nothing_planted():
    assert len(Company(50, 30, attacks=False).truth) == 0


def test_people_keep_local_hours_when_the_clocks_change():
    company = Company(200, 28, start="2026-03-16", attacks=False)
    people = company.people.filter((pc.field("tz") == "Europe/Berlin") & (pc.field("group") == "sales"))
    logoffs = plain(company.events()).filter((pc.field("activity") == "logoff") & pc.field("user").isin(people["user"]))
    times = logoffs["_time"].to_numpy()
    hours, summer = times % DAY / HOUR, times > company.start + 13 * DAY
    assert np.median(hours[~summer]) - np.median(hours[summer]) == pytest.approx(1, abs=0.4)


def test_joiners_do_nothing_before_they_start(company, events):
    first = events.group_by("user").aggregate([("_time", "min")])
    joiners = company.people.filter(pc.field("start_date").is_valid()).join(first, "user", join_type="inner")
    starts = np.array(joiners["start_date"].to_pylist(), "M8[s]").astype(int)
    assert len(starts) and (joiners["_time_min"].to_numpy() > starts - 12 * HOUR).all()


def test_company_wide_switches():
    usual = per_day(Company(100, 12, attacks=False))
    company = Company(100, 12, attacks=False, busy_days=[2], holidays=[8], silent_days=[10])
    assert per_day(company)[2] > 2 * usual[2]
    assert per_day(company)[8] < usual[8] / 2
    assert list(np.flatnonzero(per_day(company, "email_sent", "email_received") == 0)) == [10]
    assert per_day(company, "logon")[10] > 100


@pytest.mark.parametrize(("people", "days"), [(1, 1), (1, 9), (3, 5), (10, 30)])
def test_tiny_companies(people, days):
    company = Company(people, days, early_attacks=True)
    assert sum(map(len, company.batches())) == len(company.events()) > 0
