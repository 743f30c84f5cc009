"""Small companies and engines for the tests of training and scoring."""

from functools import cache

import numpy as np
import pyarrow as pa

from ueba.engine import Engine
from ueba.evaluation.days import between
from ueba.events.site import Site
from ueba.features.builder import FeatureBuilder
from ueba.notes import Notes
from ueba.options import DAY, HOUR
from ueba.simulate.company import Company
from ueba.simulate.rows import feature_rows
from ueba.store.base import Store
from ueba.store.memory import MemoryBackend

MONDAY = 1_767_571_200  # 5 January 2026
COMPANY = Company(60, 75, seed=3, train_days=45, busy_days=[55])


def new_engine():
    return Engine(Store(MemoryBackend()), Notes())


@cache
def company_rows(level):
    """The simulated company's training rows and later rows."""
    rows = feature_rows(COMPANY, level=level)
    return between(rows, end=COMPANY.train_until), between(rows, COMPANY.train_until)


@cache
def _trained(level, options):
    engine = new_engine()
    return engine.train(company_rows(level)[0], "m", **dict(options))


def trained(level="window", **options):
    """A fresh engine that holds the company's model `m`. Each kind of model is trained once."""
    bundle, engine = _trained(level, tuple(options.items())), new_engine()
    engine.store.publish("m", {name: bundle.read(name) for name in bundle.names}, bundle.info)
    return engine


def at(day, hour=10.0):
    return MONDAY + day * DAY + hour * HOUR


def event(day, user, activity="logon", hour=10.0, **fields):
    return {"_time": at(day, hour), "user": user, "activity": activity, **fields}


def office(days, people=20, seed=0):
    """Everyone logs on at their own desk each morning, and sends a few emails."""
    random, events = np.random.default_rng(seed), []
    for day in range(days):
        for person in range(people):
            user, desk = f"u{person}", {"src": f"10.0.0.{person}", "dest": f"pc{person}"}
            events += [event(day, user, hour=hour + random.random(), **desk) for hour in (8, 12, 15)]
            sent = int(random.poisson(5)) + 1
            events.append(event(day, user, "email_sent", 11, count=sent, bytes=sent * int(random.lognormal(10, 0.4))))
    return events


def programs(days, people=20, seed=0):
    """Everyone runs some of a few ordinary programs each day."""
    random, names = np.random.default_rng(seed), ["word.exe", "excel.exe", "chrome.exe", "teams.exe", "zoom.exe"]
    ran = (event(day, f"u{p}", "process", process=name) for day in range(days) for p in range(people) for name in names)
    return [each for each in ran if random.random() < 0.6]


def rows_of(events, level="window", span=DAY, notes=None, **site):
    names = dict.fromkeys(name for each in events for name in each)
    builder = FeatureBuilder(Site(**site), notes or Notes(), level, span)
    builder.add(pa.table({name: [each.get(name) for each in events] for name in names}))
    return builder.finish()


def train_on(events, until, level="window", detectors=("profile",), site=None, **options):
    """An engine trained on the events before day `until`, and the rows of the rest, each made by itself."""
    engine, site = new_engine(), site or {}
    early, later = ([each for each in events if (each["_time"] < at(until, 0)) == side] for side in (True, False))
    engine.train(rows_of(early, level, notes=engine.notes, **site), "m", detectors=detectors, **options)
    return engine, rows_of(later, level, **site)


def explained(engine, rows, **options):
    return engine.explain(engine.score(rows, "m", **options).rows, "m").to_pylist()


def alerts(engine, rows, **options):
    return [row for row in explained(engine, rows, **options) if row["ueba_alert"]]


def outputs(scored):
    """The output fields by row id, to compare whatever the order."""
    names = [name for name in scored.column_names if name.startswith("ueba_")]
    return {row["ueba_id"]: row for row in scored.select(names).to_pylist()}
