"""Tries the started app on a real Splunk: `python -m ueba.splunk.smoke https://HOST:8089`.

SPLUNK_TOKEN is an admin's token, and SPLUNK_USER_TOKEN that of someone who has only the role user.
It writes only the demo: its model, its rows and one verdict, which it undoes.
"""

from __future__ import annotations

import argparse
import os
import sys
import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Callable

from ueba.errors import UebaError
from ueba.options import DAY
from ueba.splunk.rest import Rest
from ueba.splunk.setup import NOTIFY

PAUSE_SECONDS = 5
INDEXING_ATTEMPTS, SCHEDULER_ATTEMPTS = 24, 150
ONE_DAY = "[| uebadue job=backfill days=1 | require]"
TOKENS = ("SPLUNK_TOKEN", "SPLUNK_USER_TOKEN")

Rows = list[dict[str, Any]]
Checks = Iterator[tuple[str, bool]]  # Each thing that the doubles can only assume of Splunk, and whether it held.


def checks(admin: Rest, user: Rest) -> Checks:
    failed = [row["detail"] for row in _search(admin, '| uebahealth | where status="failed" AND area!="data"')]
    yield ": ".join(["Commands start, and the wheels, KV store and index work", *failed]), not failed
    yield from _demo(admin)
    yield from _schedule(admin)
    yield from _rights(user)


def _demo(rest: Rest) -> Checks:
    search = partial(_search, rest)
    search("| uebasetup action=demo")
    alerts = _awaited(rest, "search `ueba_alerts(demo)` | table ueba_id ueba_reason ueba_feature", INDEXING_ATTEMPTS)
    yield "The demo trains, scores and reaches the index", bool(alerts)
    yield "Multivalues come back from the index", any(isinstance(row["ueba_feature"], list) for row in alerts)
    yield "Rows keep their own time", not search("search `ueba_alerts(demo)` | where _time!=ueba_time")
    again = search("search `ueba_alerts(demo)` | uebaexplain model=demo | table ueba_reason")
    stored = [row["ueba_reason"] for row in alerts]
    yield "A stored alert explains as it did", [row["ueba_reason"] for row in again] == stored
    yield "Alerts that the scheduler did not score are left out", not search("search `ueba_alerts(demo)` | uebaverify")
    for alert in alerts[:1]:
        key = search("| makeresults | uebakey")[0]["ueba_key"]
        given = search(f"search `ueba_alerts(demo)` | uebaclick id={alert['ueba_id']} verdict=benign once={key}")
        search(f"| uebafeedback action=undo data=demo id={alert['ueba_id']}")
        yield "A click's verdict is recorded under the caller's name", bool(given[0]["who"])


def _schedule(rest: Rest) -> Checks:
    search = partial(_search, rest)
    is_on = search(f'| uebasetup | search setting="{NOTIFY}"')[0]["value"] != "off"
    yield "Set-up has switched the schedule on", is_on
    scoring = '| uebahealth | search check="UEBA - Score *" status=ok'
    yield "A scheduled run has finished", is_on and bool(_awaited(rest, scoring, SCHEDULER_ATTEMPTS))
    failing = partial(search, "search `ueba_index` `ueba_due(nothing)` | head 1")
    yield "A search stops when its time range cannot be worked out", _is_refused(failing)
    reducing = rest.content("configs", "conf-macros", "ueba_stats(1)")["definition"].replace(
        "`ueba_due($job$)`", ONE_DAY
    )
    reduced, raw = (search(f"| {spl} | uebafeatures") for spl in (reducing, f"search `ueba_events` {ONE_DAY}"))
    yield "One day of your events has the same features, reduced or raw", bool(raw) and reduced == raw


def _rights(rest: Rest) -> Checks:
    search = partial(_search, rest)
    search("| makeresults")  # A wrong token must not pass for a refusal.
    yield "An ordinary user finds no scores", not search("search `ueba_index` | head 1")
    yield "An ordinary user cannot read models", _is_refused(partial(search, "| uebalist show=models"))
    yield "An ordinary user cannot give verdicts", _is_refused(partial(search, "| makeresults | uebakey"))
    yield "An ordinary user cannot reach the saved searches", NOTIFY not in rest.entries("saved", "searches")
    secrets = partial(rest.entries, "storage", "passwords", search="realm=ueba")
    yield "An ordinary user cannot read secrets", _is_refused(secrets) or not secrets()


def _search(rest: Rest, spl: str) -> Rows:
    return rest.search(spl, time.time() - 90 * DAY, time.time())


def _awaited(rest: Rest, spl: str, attempts: int) -> Rows:
    for _ in range(attempts):
        if rows := _search(rest, spl):
            break
        time.sleep(PAUSE_SECONDS)
    return rows


def _is_refused(attempt: Callable[[], object]) -> bool:
    try:
        attempt()
    except UebaError:
        return True
    return False


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m ueba.splunk.smoke", description=__doc__)
    parser.add_argument("url", help="splunkd's management address, such as https://splunk.example:8089")
    parser.add_argument("--insecure", action="store_true", help="accept any certificate, such as Splunk's default one")
    given = parser.parse_args(arguments)
    if missing := [name for name in TOKENS if not os.environ.get(name)]:
        parser.error(f"{missing[0]} is not set; create a token under Settings > Tokens.")
    failures = 0
    try:
        for what, held in checks(*(Rest(given.url, os.environ[name], verify=not given.insecure) for name in TOKENS)):
            print(f"{'ok    ' if held else 'FAILED'} {what}")
            failures += not held
    except UebaError as error:
        print(error, file=sys.stderr)
        return 1
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main())
