"""Checks of what only a real installation can show, each with its remedy."""

from __future__ import annotations

import time
from collections.abc import Iterator
from datetime import datetime, timezone
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from ueba.errors import UebaError
from ueba.options import DAY, HOUR
from ueba.splunk import launch
from ueba.splunk.command import Generating, table_of
from ueba.splunk.installation import require_index
from ueba.splunk.schedule import EVENT_MODEL, WINDOW_MODEL, last_run, open_from, settled_until
from ueba.splunk.search import JUDGE, MANAGE, Search
from ueba.splunk.setup import NOTIFY
from ueba.splunk.steps import NO_CTYPES

if TYPE_CHECKING:
    import pyarrow as pa

START = "run | uebasetup action=start"
# For each job: its saved search, and how long it may go without finishing.
JOBS = {
    "windows": ("UEBA - Score windows", 3 * HOUR),
    "events": ("UEBA - Score events", HOUR),
    "features": ("UEBA - Store features", 2 * DAY),
}
STALE_MODEL_SECONDS = 21 * DAY
LATE_SAMPLE = 1000


class Check(NamedTuple):
    check: str
    status: str
    detail: str
    remedy: str = ""


def ok_if(check: str, is_ok: bool, detail: str, remedy: str, otherwise: str = "warning") -> Check:
    return Check(check, "ok", detail) if is_ok else Check(check, otherwise, detail, remedy)


class Health(Generating):
    """Checks the Python, wheels, KV store, permissions, index, data, models, runs and notifications.

    Each row has a status of ok, warning or failed, and those that are not ok say what to do. It writes nothing.
    """

    EXAMPLE = '| uebahealth | where status!="ok"'

    def generate(self) -> pa.Table:
        areas = {"runtime": _runtime, "store": _store, "models": _models, "runs": _runs}
        if self.search.has_splunkd:
            areas |= {"access": _access, "index": _index, "data": _data, "notifications": _notifications}
        return table_of(
            {"area": area, **check._asdict(), "remedy": check.remedy[:1].upper() + check.remedy[1:]}
            for area, checks in areas.items()
            for check in _until_failure(area, checks(self.search))
        )


def _until_failure(area: str, checks: Iterator[Check]) -> Iterator[Check]:
    try:
        yield from checks
    except UebaError as error:
        cause, _, remedy = str(error).rstrip(".").partition("; ")
        yield Check(area.capitalize(), "failed", cause, remedy)


def _runtime(_search: Search) -> Iterator[Check]:
    yield Check("Python", "ok", f"{launch.PYTHON} on {launch.PLATFORM}")
    try:
        libraries = [*map(import_module, ("numpy", "pyarrow")), import_module("ueba.detectors.runtime").onnxruntime]
    except ImportError as error:
        yield Check("Wheels", "failed", str(error), "install the package again")
    else:
        yield Check("Wheels", "ok", ", ".join(f"{each.__name__} {each.__version__}" for each in libraries))
    if launch.has_ctypes():
        yield Check("ctypes", "ok", "This Python can train every detector")
    elif python := launch.training_python():
        yield ok_if("ctypes", python.exists(), f"Training runs under {python}", "mend UEBA_TRAINING_PYTHON", "failed")
    else:
        yield Check("ctypes", "warning", *NO_CTYPES.split("; "))


def _store(search: Search) -> Iterator[Check]:
    yield Check("Store", "ok", f"Models in {search.store}: {', '.join(search.store.models()) or 'none'}")


def _access(search: Search) -> Iterator[Check]:
    deeds = [deed for deed, needed in (("give verdicts", JUDGE), ("manage models", MANAGE)) if search.may(needed)]
    detail = f"{search.caller} may {' and '.join(deeds) or 'neither give verdicts nor manage models'}"
    yield ok_if("Permissions", bool(deeds), detail, f"ask an admin for the role {JUDGE.role}")


def _index(search: Search) -> Iterator[Check]:
    require_index(search)
    found = search.rest.search("| tstats count where `ueba_index`", search.now - 7 * DAY, search.now)
    rows = sum(int(row["count"]) for row in found)
    remedy = f"{START}, and check that this search head forwards its data to the indexers"
    yield ok_if("Index", rows > 0, f"Rows in the last 7 days: {rows:,}", remedy)


def _data(search: Search) -> Iterator[Check]:
    now = search.now
    arriving = bool(search.rest.search("search `ueba_events` | head 1 | table _time", now - DAY, now))
    detail = f"{'Events' if arriving else 'No events'} of the last 24 hours match the sources"
    yield ok_if("Events", arriving, detail, 'name them with | uebasetup sources="index=..."', "failed")

    if days := _days(search):
        yield from _activities(days)
        yield _late_events(search)


def _activities(days: dict[int, dict[str, int]]) -> Iterator[Check]:
    from ueba.splunk.volumes import activities

    silent = []
    for activity in activities(days):
        if activity.is_silent:
            silent.append(f"{activity.kind} after {_date(activity.last_day)}")
        else:
            yield Check(activity.kind, "ok", f"Last seen on {_date(activity.last_day)}")
    if silent:
        yield Check("Silent sources", "warning", f"Nothing came for {', '.join(silent)}", "check those inputs")


def _late_events(search: Search) -> Check:
    yesterday = search.now - DAY
    arrived = f"search `ueba_events` _index_earliest={int(yesterday)} | head {LATE_SAMPLE} | stats count"
    late = int(search.rest.search(arrived, search.now - 30 * DAY, settled_until(yesterday))[0]["count"])
    amount = f"{late:,} or more" if late == LATE_SAMPLE else f"{late:,}"
    detail = f"Events that came too late to be scored, in the last 24 hours: {amount}"
    return ok_if("Late events", not late, detail, "find the forwarder or clock that is over a week behind")


def _models(search: Search) -> Iterator[Check]:
    for model in (WINDOW_MODEL, EVENT_MODEL):
        if model not in search.store.models():
            yield Check(f"Model {model}", "warning", "Not trained yet", START)
            continue
        bundle = search.store.open(model)
        end = bundle.info["report"]["last_time"]
        detail = f"Version {bundle.version}, trained on rows until {_date(end)}"
        remedy = f"open the last job of UEBA - Train {model}"
        yield ok_if(f"Model {model}", search.now - end < STALE_MODEL_SECONDS, detail, remedy)


def _runs(search: Search) -> Iterator[Check]:
    from ueba.splunk.volumes import UNSCORED, USERS

    for job, (name, patience) in JOBS.items():
        if run := last_run(search, job):
            detail = f"Stored {run['rows']:,} rows in its run of {_date(run['until'], '%Y-%m-%d %H:%M UTC')}"
            yield ok_if(name, search.now - run["until"] < patience, detail, "open its last job; it will catch up")
        else:
            yield Check(name, "warning", "No scheduled run has finished yet", f"{START}, or wait for its first run")
    days = _days(search)  # Where users have zones, a day is counted one night later.
    if latest := days.get(open_from(search.now) - DAY) or days.get(open_from(search.now) - 2 * DAY):
        detail = f"{latest[UNSCORED]:,} of {latest[USERS]:,} users on the last closed day"
        remedy = 'see why with `ueba_scores(live)` | search ueba_status="unscored*"'
        yield ok_if("Users unscored", not latest[UNSCORED], detail, remedy)


def _notifications(search: Search) -> Iterator[Check]:
    from ueba.notify import Outbox

    if notify := search.rest.entries("saved", "searches", search=NOTIFY).get(NOTIFY):  # Only admins see it.
        actions = notify.get("actions")
        remedy = f"save a secret on the Secrets page, then add an action to the alert {NOTIFY}"
        yield ok_if("Destinations", bool(actions), actions or "Alerts appear in triage only", remedy)
    waiting = Outbox(search.store.records("outbox"), []).waiting()
    stuck = [message for message in waiting if "problem" in message or time.time() - message["submitted"] > HOUR]
    problem = next((message["problem"] for message in stuck if "problem" in message), f"check that {NOTIFY} runs")
    yield ok_if("Undelivered alerts", not stuck, f"Waiting: {len(waiting):,}", problem)


def _days(search: Search) -> dict[int, dict[str, int]]:
    return {int(day): volumes for day, volumes in last_run(search, "windows").get("days", {}).items()}


def _date(seconds: float, form: str = "%Y-%m-%d") -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).strftime(form)
