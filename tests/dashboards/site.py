"""A small site that an admin set up from the Health dashboard's links alone."""

import re
from datetime import datetime, timezone
from urllib.parse import parse_qs, urlsplit

from tests.dashboards.sketch import Sketch
from tests.dashboards.views import VIEWS
from tests.splunk.company import as_rows
from ueba.options import DAY, HOUR
from ueba.simulate.company import Company

ODD_NAMES = ('a" | delete', "<!channel>", "<script>throw 1</script>", "=1+1", "$data|s$ `x`) [y], *")
NEW_HOST = "<img src=x onerror=throw(1)>"
INCIDENT = {"name": ODD_NAMES[0], "responders": "it001, =1+1", "start": "2026-04-01T09:00", "end": "2026-04-02T09:00"}
VICTIM, ATTACKER = "vera", "203.0.113.66"
START, DAYS = datetime(2026, 3, 3, tzinfo=timezone.utc), 36


def query_of(address):
    return {name: value for name, (value,) in parse_qs(urlsplit(address).query).items()}


def tokens_of(address):
    return {name.removeprefix("form."): value for name, value in query_of(address).items()}


def case_of(splunkd, user):
    return next(alert["ueba_case"] for alert in splunkd.search("`ueba_alerts(live)`") if alert["user"] == user)


def verdicts(splunkd, *fields):
    rows = splunkd.search("| uebafeedback action=list")
    return [tuple(row.get(name, "") for name in fields or ("user", "verdict", "who")) for row in rows]


def run_link(splunkd, address, user="ana"):
    """What the Search page would show."""
    query = query_of(address)
    return splunkd.search(query["q"], query.get("earliest", "-24h"), query.get("latest", "now"), user)


def set_up_link(label):
    return re.search(rf"\[{label}.*?\]\((.+?)\)", VIEWS["ueba_health"].panels["steps"]["options"]["markdown"])[1]


def intrusion(start):
    """Somebody guesses VICTIM's password on the last night, gets in, and goes on to two servers."""
    logon = {"user": VICTIM, "activity": "logon", "action": "success", "src": "10.1.0.7", "dest": "ws-vera"}
    night, stolen = start + (DAYS - 1) * DAY + 2 * HOUR, {**logon, "src": ATTACKER}
    yield from ({**logon, "_time": start + day * DAY + 9 * HOUR} for day in range(DAYS))
    yield from ({**stolen, "_time": night + 10 * guess, "dest": "vpn", "action": "failure"} for guess in range(117))
    for step, host in enumerate(("vpn", "files-01", "payroll-db")):
        yield {**stolen, "_time": night + 1200 + 300 * step, "dest": host}


def set_up_site(splunkd):
    """Each of ODD_NAMES logs on daily, and was attacked yesterday from a new host. Temps fill the queue's page."""
    start = int(START.timestamp())
    splunkd.now = start + DAYS * DAY + 12 * HOUR
    company = Company(15, DAYS + 1, start=f"{START:%Y-%m-%d}", attacks=False)
    events = [event for event in as_rows(company.events()) if event["activity"] in ("logon", "email_sent")]
    for place, user in enumerate((*ODD_NAMES, "temp1", "temp2", "temp3", "temp4")):
        logon = {"user": user, "activity": "logon", "action": "success", "dest": f"ws-{place}"}
        events += [{**logon, "_time": start + day * DAY + 9 * HOUR} for day in range(DAYS)]
        count = 500 * 4**place if user in ODD_NAMES else 20 * place
        attack = {"_time": start + (DAYS - 1) * DAY + 9 * HOUR, "dest": f"{NEW_HOST}{place}"}
        events += [{**logon, **attack}, {**logon, **attack, "activity": f"tool{place}", "count": count}]
    splunkd.indexes.add("logs", [*events, *intrusion(start)])

    for role in ("role_user", "role_power"):
        splunkd.configure("authorize", role, {"srchIndexesAllowed": "logs"})
    health = Sketch(splunkd.search)
    health.open("ueba_health", sources='index="logs"')
    run_link(splunkd, health.follow("save", "Save the sources"), "admin")
    run_link(splunkd, set_up_link("Backfill"), "admin")
