"""The alert actions. Each puts a search's alerts in the outbox, then sends whatever waits there for its destination."""

from __future__ import annotations

import csv
import gzip
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from ueba.errors import OptionError, UebaError
from ueba.notify import Finding, Notifier, Outbox, PagerDuty, Slack, Webhook
from ueba.options import Kind, Option
from ueba.splunk import APP
from ueba.splunk.produced import as_produced
from ueba.splunk.search import Search, is_demo_model

REALM = APP
# Splunk kills an action after five minutes.
DELIVERY_SECONDS = 120
MIN_SCORE = Option("min_score", Kind("<num>", "a number from 0 to 1", float), "The lowest score to send.")


def execute(action: str, payload: Mapping[str, Any]) -> int:
    """Returns the exit code. What it prints reaches splunkd.log, and never holds a secret."""
    search = Search(payload["sid"], "", payload["owner"], payload["server_uri"], payload["session_key"])
    try:
        outbox = Outbox(search.store.records("outbox"), [_notifier(action, payload, search)])
        findings, problems = _findings(payload, search)
        outbox.submit(findings)
        delivery = outbox.deliver(DELIVERY_SECONDS)
        if action == "ueba_pagerduty":
            from ueba.alerts.closing import Closing

            problems += outbox.resolve(Closing(search.store).is_closed)
    except UebaError as error:
        problems = [str(error)]
    else:
        problems += delivery.problems
        print(f"INFO Sent {delivery.sent} alerts; {delivery.waiting} wait.", file=sys.stderr)
    for problem in problems:
        print(f"ERROR {problem}", file=sys.stderr)
    return 2 if problems else 0


def _notifier(action: str, payload: Mapping[str, Any], search: Search) -> Notifier:
    settings = payload["configuration"]
    name, url = settings.get("secret", "").strip(), settings.get("url", "")
    min_score = MIN_SCORE.parse(settings["min_score"]) if settings.get("min_score") else None
    if action == "ueba_webhook":
        token = _secret(search, name) if name else None
        return Webhook(url, token, min_score=min_score, name=f"the webhook of {payload['search_name']}")
    if action == "ueba_slack":
        return Slack(_secret(search, name), min_score=min_score, name=f"Slack ({name})")
    return PagerDuty(_secret(search, name), url or None, min_score=min_score, name=f"PagerDuty ({name})")


def _secret(search: Search, name: str) -> str:
    for credential in search.rest.entries("storage", "passwords", search=f"realm={REALM}").values():
        if (credential["realm"], credential["username"]) == (REALM, name):
            return credential["clear_password"]
    raise OptionError(f"There is no secret named {name!r} in the realm {REALM}; add it on the app's Secrets page.")


def _findings(payload: Mapping[str, Any], search: Search) -> tuple[list[Finding], list[str]]:
    """One row that is no alert must not hold up the others."""
    web_root = payload["results_link"].partition("/app/")[0]
    rows = (row for row in _results(payload) if row.get("ueba_alert") != "0")
    rows = (row for row in rows if not is_demo_model(row.get("ueba_model") or ""))
    alerts = as_produced(search, rows) if search.has_splunkd else rows
    findings, problems = [], set(map(str, search.notes))
    for row in alerts:
        link = f"{web_root}/app/{APP}/ueba_triage?{urlencode({'form.alert': row.get('ueba_id', '')})}"
        try:
            findings.append(Finding.from_row(row, link))
        except UebaError as error:
            problems.add(str(error))
    return findings, sorted(problems)


def _results(payload: Mapping[str, Any]) -> Iterator[dict[str, str]]:
    """A search with no results has no file, and runs the action only to retry what waits."""
    path = Path(payload.get("results_file") or "")
    if path.is_file():
        csv.field_size_limit(2**31 - 1)
        with gzip.open(path, "rt", encoding="utf-8", errors="replace", newline="") as lines:
            yield from csv.DictReader(lines)
