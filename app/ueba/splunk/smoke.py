"""Tries the installed app on a real Splunk: `SPLUNK_TOKEN=... python -m ueba.splunk.smoke https://HOST:8089`.

It needs an admin's token. It writes only the demo: its model, its rows and one verdict, which it undoes.
"""

from __future__ import annotations

import argparse
import os
import sys
import time
from collections.abc import Iterator, Sequence
from typing import Any

from ueba.errors import UebaError
from ueba.options import DAY
from ueba.splunk.rest import Rest

INDEXING_ATTEMPTS = 24
PAUSE_SECONDS = 5
ONE_DAY = "backfill days=1"


def checks(rest: Rest) -> Iterator[tuple[str, bool]]:
    """Each thing that the doubles can only assume of Splunk, and whether it held."""

    def search(spl: str) -> list[dict[str, Any]]:
        return rest.search(spl, time.time() - 90 * DAY, time.time())

    failed = [row["detail"] for row in search('| uebahealth | where status="failed" AND area!="data"')]
    yield ": ".join(["Commands start, and the wheels, KV store and index work", *failed]), not failed

    search("| uebasetup action=demo")
    for _ in range(INDEXING_ATTEMPTS):
        if alerts := search("search `ueba_alerts(demo)` | table _time ueba_id ueba_reason ueba_feature"):
            break
        time.sleep(PAUSE_SECONDS)
    yield "The demo trains, scores and reaches the index", bool(alerts)
    yield "Multivalues come back from the index", any(isinstance(row["ueba_feature"], list) for row in alerts)
    yield "Rows keep their own time", not search("search `ueba_alerts(demo)` | where _time!=ueba_time")
    again = search("search `ueba_alerts(demo)` | uebaexplain model=demo | table ueba_reason")
    stored = [row["ueba_reason"] for row in alerts]
    yield "A stored alert explains as it did", [row["ueba_reason"] for row in again] == stored

    for alert in alerts[:1]:
        given = search(f"search `ueba_alerts(demo)` | uebafeedback id={alert['ueba_id']} verdict=true_positive")
        search(f"| uebafeedback action=undo data=demo id={alert['ueba_id']}")
        yield "A verdict is recorded under the caller's name", bool(given[0]["who"])

    reducing = rest.content("configs", "conf-macros", "ueba_stats(1)")["definition"].replace("$job$", ONE_DAY)
    raw = f"search `ueba_events` [| uebadue job={ONE_DAY}] | eval count=coalesce(count, 1)"
    totals = [search(f"| {spl} | stats sum(count) as events") for spl in (reducing, raw)]
    yield "Reducing one day of your events loses and repeats none", totals[0] == totals[1]


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m ueba.splunk.smoke", description=__doc__)
    parser.add_argument("url", help="splunkd's management address, such as https://splunk.example:8089")
    parser.add_argument("--insecure", action="store_true", help="accept any certificate, such as Splunk's default one")
    given = parser.parse_args(arguments)
    if not (token := os.environ.get("SPLUNK_TOKEN")):
        parser.error("SPLUNK_TOKEN is not set; create a token under Settings > Tokens.")
    failures = 0
    try:
        for what, held in checks(Rest(given.url, token, verify=not given.insecure)):
            print(f"{'ok    ' if held else 'FAILED'} {what}")
            failures += not held
    except UebaError as error:
        print(error, file=sys.stderr)
        return 1
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main())
