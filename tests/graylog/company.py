"""A small simulated company, its models, and ways to run `ueba graylog` on it."""

import json
import subprocess
import sys
from contextlib import contextmanager
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from tests.store.servers import free_port
from ueba.cli.main import main
from ueba.engine import Engine
from ueba.events.site import Site
from ueba.features.builder import FeatureBuilder
from ueba.notes import Notes
from ueba.options import DAY
from ueba.simulate.company import Company
from ueba.store.base import Store
from ueba.store.locations import default_store
from ueba.store.memory import MemoryBackend

ATTACKS = ["usb_theft", "malware", "brute_force", "impossible_travel"]
COMPANY = Company(people=24, days=42, train_days=35, attacks=ATTACKS, lookalikes=False)
UNTIL = COMPANY.train_until
LEVELS = ("window", "event")


def events_of(company):
    """To the millisecond, which is all that Graylog keeps."""
    events = company.events()
    return events.set_column(0, "_time", pa.array((events["_time"].to_numpy() * 1000).round() / 1000))


def between(events, start, end):
    return events.filter((pc.field("_time") >= start) & (pc.field("_time") < end))


EVENTS = events_of(COMPANY)
PAST, LIVE = between(EVENTS, 0, UNTIL), between(EVENTS, UNTIL, UNTIL + 7 * DAY)


def feature_rows(events, level, people=None):
    builder = FeatureBuilder(Site(people=people), Notes(), level)
    builder.add(events)
    return builder.finish()


@cache
def _trained(level):
    # A generous budget, so that a week holds many findings.
    return Engine(Store(MemoryBackend()), Notes()).train(
        feature_rows(PAST, level), "m", budget=100, detectors=["profile"]
    )


def publish(level, model="m"):
    bundle = _trained(level)
    return default_store().publish(model, {name: bundle.read(name) for name in bundle.names}, bundle.info)


def expected(events, level):
    """The alerts of scoring these events at once."""
    rows = Engine(default_store(), Notes()).score(feature_rows(events, level), "m").rows
    return alerts(rows.to_pylist())


def alerts(rows, prefix=""):
    alerting = (row for row in rows if str(row[f"{prefix}ueba_alert"]) == "1")
    return sorted((row[f"{prefix}user"], float(row["_time"]), float(row[f"{prefix}ueba_score"])) for row in alerting)


def received(gelf_input):
    return alerts(gelf_input.messages, prefix="_")


def flags(graylog, gelf_input):
    return ["--url", graylog.url, "--gelf", gelf_input.url, "--model", "m"]


def setup(graylog, *more, gelf="tcp://127.0.0.1:12201"):
    return main(["graylog", "setup", "--url", graylog.url, "--gelf", gelf, *more])


def on_dashboard(graylog):
    """The messages behind the first widget of the triage dashboard."""
    (data,) = (entity["data"] for entity in graylog.entities.values() if entity["title"] == "UEBA triage")
    return graylog.shown(data["search"]["queries"][0]["search_types"][0]["query"]["query_string"])


def once(graylog, gelf_input, *more):
    return main(["graylog", "run", *flags(graylog, gelf_input), "--once", *map(str, more)])


def start(*arguments, **settings):
    return subprocess.Popen([sys.executable, "-m", "ueba.cli", "graylog", "run", *map(str, arguments)], **settings)


@contextmanager
def service(graylog, gelf_input, *more):
    """A running service, with its `address`. After a clean stop it has a `log`."""
    listen = f"127.0.0.1:{free_port()}"
    with start(
        *flags(graylog, gelf_input), "--poll", "0.3s", "--listen", listen, *more, stderr=subprocess.PIPE
    ) as process:
        process.address = f"http://{listen}"
        try:
            yield process
        finally:
            process.terminate()
            errors = process.communicate()[1].decode()
            print(errors)
    assert process.returncode == 0
    process.log = list(map(json.loads, errors.splitlines()))
