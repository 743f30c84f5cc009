"""A company small enough to train and score hundreds of times."""

from functools import cache

import pyarrow.compute as pc

from ueba.engine import Engine
from ueba.events.site import Site
from ueba.features.builder import FeatureBuilder
from ueba.notes import Notes
from ueba.options import DAY
from ueba.simulate.company import Company

COMPANY = Company(people=20, days=42, attacks=False, lookalikes=False)


@cache
def _rows():
    builder = FeatureBuilder(Site(), Notes())
    builder.add(COMPANY.events())
    return builder.finish()


def days(first, end):
    day = (pc.field("_time") - int(COMPANY.start)) / DAY
    return _rows().filter((day >= first) & (day < end))


def train(store, until=28, detectors=("profile", "forest")):
    return Engine(store, Notes()).train(days(0, until), "m", detectors=detectors)


def score(store, first=35, end=38, checkpoint=None):
    return Engine(store, Notes()).score(days(first, end), "m", checkpoint)


def scores(store, first=35, end=38, checkpoint=None):
    return score(store, first, end, checkpoint).rows["ueba_score"].to_pylist()
