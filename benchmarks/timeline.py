"""How long a user's 30 days take to open beside a large model, and what watchlists add to the queue.

python -m benchmarks.timeline [opening] [watching] [--users N]

Opening is timed from raw events that are already in memory, as if the platform's search had just given them.
"""

from __future__ import annotations

import tempfile
import time
from argparse import ArgumentParser
from pathlib import Path

import ueba  # noqa: F401  (limits BLAS threads before numpy loads)

# isort: split
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.simulated import LEVELS, MODEL, Figures, Trial, caught
from ueba.arrays.columns import numbers, texts, with_columns
from ueba.engine import Engine
from ueba.evaluation.days import UserDays, between
from ueba.features.builder import FeatureBuilder
from ueba.notes import Notes
from ueba.options import DAY
from ueba.simulate.company import Company
from ueba.simulate.rows import feature_rows
from ueba.store.locations import open_store
from ueba.timeline import names_of, timeline

USERS, TRAINING_DAYS, SHOWN_DAYS, OPENED = 50_000, 30, 30, 20


def opening(users: int = USERS) -> Figures:
    """An event model of so many would be trained on over 40 million events, so one of a tenth stands for it."""
    yield from _opening(users, "window")
    yield from _opening(users // 10, "event")


def _opening(users: int, level: str) -> Figures:
    company = Company(users, TRAINING_DAYS + SHOWN_DAYS, train_days=TRAINING_DAYS)
    site, attacked = company.site(), dict.fromkeys(company.labels["user"].to_pylist())
    chosen = list(attacked)[:: max(len(attacked) // OPENED, 1)][:OPENED]
    builder, later = FeatureBuilder(site, Notes(), level), []
    for day, events in enumerate(company.batches()):
        if day < TRAINING_DAYS:
            builder.add(events)
        else:
            later.append(events.filter(pc.is_in(texts(events, "user"), pa.array(chosen, pa.large_string()))))
    events = pa.concat_tables(later, promote_options="permissive")
    events = pa.table({name: texts(events, name) for name in events.column_names})  # as a search gives them
    with tempfile.TemporaryDirectory() as folder:
        Engine(open_store(folder), Notes()).train(builder.finish, MODEL)
        engine, seconds = Engine(open_store(folder), Notes()), []
        for user in chosen:
            own, began = events.filter(pc.equal(texts(events, "user"), user)), time.perf_counter()
            names_of(site, user)
            timeline(engine, MODEL, [own], site, user, company.train_until, company.start + company.days * DAY).table()
            seconds.append(time.perf_counter() - began)
    first, *rest = seconds
    figure = f"{np.median(rest):.2f} s, at most {max(rest):.2f} s; {first:.2f} s with loading the model"
    yield f"A user's {SHOWN_DAYS} days, {users:,} users, {level} model", figure


def watching(people: int = 1000) -> Figures:
    for level in LEVELS:
        company = Company(people, attacks=False)
        rows, trial, added = feature_rows(company, level=level), Trial(company, level), {}
        for name, share in {
            "nobody watched": None,
            "leavers alone": 0,
            "and 10% privileged": 0.1,
            "50%": 0.5,
            "100%": 1,
        }.items():
            # Training counts the privileged, and learns the same whoever they are.
            marked = rows.drop_columns(["priority", "end_date"]) if share is None else _privileged(rows, company, share)
            if share:
                trial.engine.train(between(marked, end=company.train_until), MODEL)
            scored = trial.score(between(marked, company.train_until))
            added[name] = 1000 * numbers(scored, "ueba_alert").sum() / len(UserDays(scored))
        label = f"Quiet, {people:,} people, {level} rows: alerts per 1,000 user-days at budget 1"
        yield label, ", ".join(f"{name} {rate:.2f}" for name, rate in added.items())
    trial = Trial(Company(people, attacks=["slow_theft"] * 20, lookalikes=False))
    staying = trial.later.drop_columns(["priority", "end_date"])
    last_day = {row["user"]: row["_time"] + 7 * DAY for row in trial.company.truth.sort_by("_time").to_pylist()}
    leaving = with_columns(
        staying, {"end_date": pa.array(map(last_day.get, staying["user"].to_pylist()), pa.float64())}
    )
    found = (len(caught(trial.alerts(rows))) for rows in (staying, leaving))
    yield "Slow thefts caught: unwatched, and a week before leaving", "{} and {} of {}".format(*found, len(last_day))


def _privileged(rows: pa.Table, company: Company, share: float) -> pa.Table:
    chosen = company.people["user"].filter(np.random.default_rng(0).random(len(company.people)) < share)
    return with_columns(
        rows, {"priority": pc.if_else(pc.is_in(rows["user"], chosen.combine_chunks()), "high", "medium")}
    )


def measure(data: Path | None = None) -> list[tuple[str, str]]:
    return [*opening(), *watching()]


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("subjects", nargs="*", default=["opening", "watching"])
    parser.add_argument("--users", type=int, default=USERS)
    arguments = parser.parse_args()
    for subject in arguments.subjects:
        for label, figure in opening(arguments.users) if subject == "opening" else watching():
            print(f"{label}: {figure}", flush=True)
